package textfile

import (
	"bytes"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// tooLarge reports whether the start of a record already holds more than a row may. Hex and
// escapes make a record up to six times as long as its values, and count as what they stand for.
func tooLarge(text []byte, quote byte) bool {
	if len(text) <= record.MaxRowBytes {
		return false
	}
	size := 0
	for len(text) > 0 && size <= record.MaxRowBytes {
		spelled, meant := firstEscape(text, quote)
		text = text[min(spelled, len(text)):]
		size += meant
	}
	return size > record.MaxRowBytes
}

// firstEscape returns the length of the escape or the byte that text starts with, and the least that it stands for.
func firstEscape(text []byte, quote byte) (spelled, meant int) {
	switch {
	case text[0] == quote && len(text) > 1 && text[1] == quote:
		return 2, 1
	case text[0] != '\\':
		return 1, 1
	case bytes.HasPrefix(text, []byte(`\\x`)):
		return 1, 0
	case bytes.HasPrefix(text, []byte(`\x`)):
		digits := record.HexDigits(text[2:])
		return 2 + digits, max(digits/2, 1)
	case bytes.HasPrefix(text, []byte(`\u`)):
		return len(`\u0001`), 1
	}
	return 2, 1
}
