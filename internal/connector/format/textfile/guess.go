package textfile

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// mostDigits is what every target's decimals can hold.
const mostDigits = 38

// A guess is the narrowest type that holds every value of a column without
// damage. So 01234, +49 and 1E5 are text: as numbers they would read otherwise.
type guess struct {
	// kind is Null until a value is seen.
	kind record.Kind
	// whole and frac are the most digits before and after a point.
	whole, frac int
	// padded is a value such as 1.10. Among others with fewer places, its last
	// zero may mean something.
	padded     string
	fewestFrac int

	// These explain a column of text that looks like something else.
	values, lookalikes int64
	spoiler            example

	buf []byte
}

func (g *guess) observe(text []byte, line int64) {
	g.values++
	if looksNumeric(text) {
		g.lookalikes++
	}
	if g.kind == record.Text {
		return
	}
	g.widen(g.kindOf(text), text, line)
}

// widen makes room for a value of some kind.
func (g *guess) widen(kind record.Kind, text []byte, line int64) {
	g.kind = widen(g.kind, kind)
	if g.kind == record.Text {
		g.spoiler.keepFirst(text, line)
	}
}

func (g *guess) kindOf(text []byte) record.Kind {
	var isNumber bool
	g.buf, isNumber = record.AppendDecimal(g.buf[:0], text)
	if isNumber {
		return g.numberKind(text, g.buf)
	}
	if bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")) {
		return record.Bool
	}
	const isoDate = len("2006-01-02")
	if len(text) >= isoDate && (text[4] == '-' || text[4] == '/') && text[7] == text[4] {
		if v, rounded, ok := record.ParseTime(text); ok && !rounded && text[0] != '0' {
			return v.Kind
		}
	}
	return record.Text
}

// numberKind is given a number as it was written and as a Decimal.
func (g *guess) numberKind(text, decimal []byte) record.Kind {
	_, whole, frac := record.SplitDecimal(decimal)
	g.whole, g.frac = max(g.whole, len(whole)), max(g.frac, len(frac))
	if g.values == 1 || len(frac) < g.fewestFrac {
		g.fewestFrac = len(frac)
	}
	if g.padded == "" && len(frac) > 1 && frac[len(frac)-1] == '0' {
		g.padded = string(decimal)
	}
	mantissa, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	scientific := bytes.ContainsAny(text, "eE") && (len(mantissa) == 1 && mantissa[0] != '+' || bytes.ContainsAny(text[1:], "+-"))
	switch _, isInt := record.ParseInt(text); {
	case g.whole+g.frac > mostDigits:
		return record.Text
	case scientific:
		return record.Decimal
	case !bytes.Equal(text, decimal):
		return record.Text
	case isInt:
		return record.Int
	}
	return record.Decimal
}

func widen(a, b record.Kind) record.Kind {
	switch lo, hi := min(a, b), max(a, b); {
	case lo == record.Null, lo == hi, lo == record.Int && hi == record.Decimal, lo == record.Date && hi == record.DateTime:
		return hi
	}
	return record.Text
}

// looksNumeric reports whether at least half of the characters are digits.
func looksNumeric(text []byte) bool {
	const longest = 40
	digits := 0
	for _, c := range text[:min(len(text), longest)] {
		if c >= '0' && c <= '9' {
			digits++
		}
	}
	return digits*2 >= len(text)
}

// doubt continues a sentence about a column whose type may surprise, or returns "".
func (g *guess) doubt() string {
	switch {
	case g.kind == record.Text && g.lookalikes*2 >= g.values:
		return fmt.Sprintf("is read as text, because %s; a column gets a type only if every value has it", g.spoiler)
	case g.kind == record.Decimal && g.padded != "" && g.fewestFrac < g.frac:
		return fmt.Sprintf("is read as numbers with a decimal point, so %s is the same as %s; if they are codes, "+
			"or the point groups thousands, name the column in --text",
			g.padded, strings.TrimSuffix(strings.TrimRight(g.padded, "0"), "."))
	}
	return ""
}

func (g *guess) result() record.Type {
	switch g.kind {
	case record.Null:
		return record.Type{Kind: record.Text}
	case record.Decimal:
		// Room for larger values in later files, where a double can still hold them.
		const roomy = 15
		return record.Type{Kind: record.Decimal, Precision: max(g.whole+g.frac, roomy), Scale: g.frac}
	}
	return record.Type{Kind: g.kind}
}
