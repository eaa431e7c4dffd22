package format

import (
	"errors"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Text is the layout of a delimited file.
type Text struct {
	Delimiter string
	// Quote encloses fields. If it is 0, nothing does.
	Quote byte
	// Backslash makes a backslash escape the next character, a quote included.
	Backslash bool
	// Null, if set, is the unquoted text that stands for NULL.
	Null        *string
	Charset     record.Charset
	Compression codec.Compression
}

// EmptyIsNull reports whether an empty field stands for NULL.
func (f *Text) EmptyIsNull() bool { return f.Null != nil && *f.Null == "" }

// ParseDelimiter reads a field delimiter, in which \t, \001 and \u0001 may
// stand for their characters.
func ParseDelimiter(text string) (string, error) {
	if decoded, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = decoded
	}
	if text == "" || strings.ContainsAny(text, "\r\n\"") {
		return "", errors.New("a field delimiter cannot be empty, a line break or a double quote")
	}
	return text, nil
}
