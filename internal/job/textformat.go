package job

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// A TextFormat is the layout of a delimited file.
type TextFormat struct {
	Delimiter string
	// Quote encloses fields. If it is 0, nothing does.
	Quote byte
	// Backslash makes a backslash escape the next character, a quote included.
	Backslash bool
	// Null, if set, is the unquoted text that stands for NULL.
	Null        *string
	Charset     Charset
	Compression Compression
}

// EmptyIsNull reports whether an empty field stands for NULL.
func (f *TextFormat) EmptyIsNull() bool { return f.Null != nil && *f.Null == "" }

// A Charset is a text encoding. The zero value is UTF-8.
type Charset struct {
	Name string
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
}

func (c Charset) String() string {
	if c.Encoding == nil {
		return "UTF-8"
	}
	return c.Name
}

// LookUpCharset finds an encoding by any of its usual names.
func LookUpCharset(name string) (Charset, error) {
	if name == "" {
		return Charset{}, nil
	}
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		found, err = htmlindex.Get(name)
	}
	if err != nil || found == encoding.Replacement {
		return Charset{}, fmt.Errorf("unknown encoding %q; use a name such as UTF-8, GBK or windows-1252", name)
	}
	if found == unicode.UTF8 {
		return Charset{}, nil
	}
	return Charset{name, found}, nil
}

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

// textFormat reads the keys that file readers and writers share.
func textFormat(n node, delimiter string) TextFormat {
	format := TextFormat{Delimiter: delimiter, Quote: '"'}
	var err error
	if key := n.get("fieldDelimiter"); key.set() {
		format.Delimiter, err = ParseDelimiter(key.filled())
		if err != nil {
			key.fail("%v", err)
		}
	}
	charset := n.get("encoding")
	format.Charset, err = LookUpCharset(charset.phrase().Text)
	if err != nil {
		charset.fail("%v", err)
	}
	if null := n.get("nullFormat"); null.present() {
		format.Null = new(null.text())
		if strings.ContainsAny(*format.Null, "\r\n") ||
			format.Delimiter != "" && strings.Contains(*format.Null, format.Delimiter) {
			null.fail("cannot hold a line break or the field delimiter")
		}
	}
	compress := n.get("compress", "compressType")
	format.Compression, err = parseCompression(compress.word())
	if err != nil {
		compress.fail("%v", err)
	}
	return format
}

// readQuoting applies the keys that csvReaderConfig and csvWriterConfig share.
func (f *TextFormat) readQuoting(config node) {
	if quote := config.get("textQualifier"); quote.set() {
		f.Quote = character(quote)
	}
	if !config.get("useTextQualifier").boolean(true) {
		f.Quote = 0
	}
	const backslashMode = 2
	f.Backslash = config.get("escapeMode").within(1, backslashMode, 1) == backslashMode
	if delimiter := config.get("delimiter"); delimiter.set() {
		f.Delimiter = string(character(delimiter))
	}
	if f.Quote != 0 && strings.IndexByte(f.Delimiter, f.Quote) >= 0 {
		config.fail("the quote cannot be part of the field delimiter")
	}
}

func character(n node) byte {
	text := n.text()
	if len(text) != 1 || text == "\r" || text == "\n" {
		n.fail("expected one ASCII character")
		return '"'
	}
	return text[0]
}

// lineEnd returns the line end that the key names, or a line feed.
func lineEnd(n node) string {
	switch end := strings.NewReplacer(`\r`, "\r", `\n`, "\n").Replace(n.text()); end {
	case "":
	case "\n", "\r\n", "\r":
		return end
	default:
		n.fail(`a line end other than \n, \r\n or \r is not supported`)
	}
	return "\n"
}
