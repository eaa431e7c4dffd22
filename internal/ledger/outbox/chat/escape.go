package chat

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// zeroWidthSpace splits what a chat would act on, and leaves it looking the same. Only Slack has escapes,
// and even those do not keep an address from becoming a link.
const zeroWidthSpace = "\u200b"

var (
	// triggers begin a mention, a URL, or a link in Markdown.
	triggers = strings.NewReplacer(
		"@", "@"+zeroWidthSpace,
		"://", ":"+zeroWidthSpace+"//",
		"](", "]"+zeroWidthSpace+"(",
	)
	// tagStart matches a "<" that is no comparison, and the whole of a placeholder such as <PASSWORD>.
	tagStart = regexp.MustCompile(`<[\w-]{3,}>|<\s*[\pL/@!#]`)
	// hostLike matches an IP address, and the start of a web address that lacks its scheme.
	hostLike = regexp.MustCompile(`(?i)\d+(\.\d+){3}|\bwww\.`)
	// suffix matches what may be the end of a domain name.
	suffix = regexp.MustCompile(`\.([A-Za-z]+|\pL)`)
)

// inert returns users' text as one line that can neither mention anyone nor become a link.
func inert(text string) string {
	text = oneLine(text)
	text = tagStart.ReplaceAllStringFunc(text, splitTag)
	text = hostLike.ReplaceAllStringFunc(text, splitDots)
	text = suffix.ReplaceAllStringFunc(text, splitDomain)
	return triggers.Replace(text)
}

func splitTag(match string) string {
	if strings.HasSuffix(match, ">") { // a placeholder has no attribute with which to name a person or a page
		return match
	}
	return "<" + zeroWidthSpace + match[1:]
}

func splitDots(match string) string { return strings.ReplaceAll(match, ".", "."+zeroWidthSpace) }

// splitDomain leaves alone names such as public.orders and orders.json, which people copy.
func splitDomain(match string) string {
	label := strings.ToLower(match[1:])
	_, topLevel := publicsuffix.PublicSuffix("example." + label)
	international := label == "xn" || match[1] > unicode.MaxASCII
	if topLevel || international {
		return splitDots(match)
	}
	return match
}

// oneLine keeps text from posing as another line of a message, or from turning the rest of it around.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, text)
}

func shorten(text string, mostRunes int) string {
	runes := []rune(text)
	if len(runes) <= mostRunes {
		return text
	}
	return string(runes[:mostRunes-1]) + "…"
}

// escape spells text so that the service shows it as it is.
func (s *Service) escape(text string) string {
	if s.escapes == nil {
		return text
	}
	return s.escapes.Replace(text)
}
