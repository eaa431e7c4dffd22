// Package chat words alerts for a chat, and knows what Slack, DingTalk, Feishu and WeCom ask of a message.
// It does no I/O.
package chat

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A Service is one make of chat.
type Service struct {
	// Kind is its name in a setting, and Name in a sentence.
	Kind, Name string
	// Signs is set if its messages can be signed.
	Signs bool
	// Interval is the least time from one message to the next.
	Interval time.Duration

	// A URL is the service's if it has one of the hosts, and its path begins with pathPrefix.
	hosts      []string
	pathPrefix string
	// mostBytes limits the text of a message.
	mostBytes int
	// escapes, if set, spell the characters that the service would otherwise not show as they are.
	escapes *strings.Replacer
	encode  func(message) (address string, body []byte, err error)
	// decode reads the body of an answer, and reports whether it has the service's form.
	decode func(body []byte) (reply, bool)
	// rateCodes mean that messages come too fast, after which the service wants none for ratePause.
	rateCodes []int
	ratePause time.Duration
	// textCodes mean that the service objects to the text.
	textCodes []int
}

// readableBytes is as long as a message should be, even where more is allowed. JSON at most doubles it.
const readableBytes = 4000

var services = []*Service{slack, dingTalk, feishu, weCom}

// Kinds lists the kinds of the services.
func Kinds() []string {
	var kinds []string
	for _, s := range services {
		kinds = append(kinds, s.Kind)
	}
	return kinds
}

// OfKind returns the service of a kind, or nil.
func OfKind(kind string) *Service {
	if kind == "lark" { // Feishu's name outside China
		return feishu
	}
	for _, s := range services {
		if s.Kind == kind {
			return s
		}
	}
	return nil
}

// At returns the service that a webhook's URL belongs to, or nil.
func At(u *url.URL) *Service {
	host := strings.ToLower(u.Hostname())
	for _, s := range services {
		if slices.Contains(s.hosts, host) && strings.HasPrefix(u.Path, s.pathPrefix) {
			return s
		}
	}
	return nil
}

type message struct {
	address, text string
	// key is empty if the message is not to be signed.
	key secret.Password
	at  time.Time
}

// Request returns where to post a text now, and the body to post. It signs the message if it is given a key.
func (s *Service) Request(webhook, text string, key secret.Password, now time.Time) (string, []byte, error) {
	return s.encode(message{address: webhook, text: text, key: key, at: now})
}

// marshal leaves <, > and & as they are, since six bytes for each could take a body over its limit.
func marshal[T any](body T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(body)
	return out.Bytes(), err
}

// sign returns an HMAC-SHA256 in Base64.
func sign(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
