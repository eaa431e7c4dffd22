package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// An encoder spells rows of text as lines that read back as the same rows.
type encoder struct {
	writer *format.WriteOptions
	names  []string
	// special marks the bytes that a bare field cannot hold, or that may start
	// the delimiter.
	special byteSet
	// doubtfulStart marks the bytes that start the values which may need quotes for another reason.
	doubtfulStart [256]bool
	charset       transform.Transformer // nil for UTF-8
	// mark is the byte-order mark with which the charset starts a file, if any.
	mark          []byte
	line, spelled []byte
}

func newEncoder(w *format.WriteOptions, names []string) *encoder {
	e := &encoder{writer: w, names: names}
	special := []byte{'\n', '\r', w.Format.Delimiter[0]}
	if !w.Plain {
		special = append(special, w.Format.Quote)
		if w.Format.Backslash {
			special = append(special, '\\')
		}
	}
	e.special = newByteSet(special...)
	for c := range e.doubtfulStart {
		null := w.Format.Null
		e.doubtfulStart[c] = w.QuoteAll || c <= ' ' || c == '\\' || byte(c) == byteOrderMark[0] ||
			byte(c) == w.Format.Quote || null != nil && *null != "" && byte(c) == (*null)[0]
	}
	if charset := w.Format.Charset.Encoding; charset != nil {
		// Only the first of two equal characters comes with a mark.
		e.charset = charset.NewEncoder()
		buf := make([]byte, 16)
		first, _, _ := e.charset.Transform(buf, []byte("x"), false)
		second, _, _ := e.charset.Transform(buf[first:], []byte("x"), false)
		e.mark = buf[:first-second]
	}
	return e
}

func (e *encoder) appendRow(dst []byte, rows record.Rows, row int) ([]byte, error) {
	line := dst
	if e.charset != nil {
		line = e.line[:0]
	}
	values, width, delimiter := rows.Row(row), rows.Width(), e.writer.Format.Delimiter
	for column := range width {
		if column > 0 {
			line = append(line, delimiter[0])
			if len(delimiter) > 1 {
				line = append(line, delimiter[1:]...)
			}
		}
		if values.Kind(column) == record.Null {
			line = append(line, *e.writer.Format.Null...)
			continue
		}
		switch text := e.textOf(&values, column); {
		case e.ordinary(text) && width > 1:
			line = append(line, text...)
		case e.writer.Plain:
			if cause := e.needsQuotes(text, column, width); cause != "" {
				return dst, e.refusal(row, column,
					errors.New("the value "+cause+", and the text format has no quoting; write CSV or Parquet"))
			}
			line = append(line, text...)
		case e.writer.QuoteAll || e.wantsQuotes(text, width):
			line = e.appendQuoted(line, text)
		default:
			line = append(line, text...)
		}
	}
	line = append(line, e.writer.LineEnd...)
	if e.charset == nil {
		return line, nil
	}
	e.line = line
	return e.appendEncoded(dst, rows, row)
}

// textOf spells a value of a column that the job gives a type.
func (e *encoder) textOf(values *record.Row, column int) []byte {
	kind := values.Kind(column)
	if kind >= record.Decimal {
		return values.B(column)
	}
	e.spelled = record.AppendNumberText(e.spelled[:0], kind, values.N(column), nil)
	return e.spelled
}

func (e *encoder) refusal(row, column int, reason error) error {
	return &connector.RowError{Row: row, Column: e.names[column], Cause: record.CauseConversion, Err: reason}
}

func (e *encoder) appendEncoded(dst []byte, rows record.Rows, row int) ([]byte, error) {
	const mostBytesPerByte = 4
	dst = slices.Grow(dst, mostBytesPerByte*(len(e.line)+1))
	n, done, err := e.charset.Transform(dst[len(dst):cap(dst)], e.line, false)
	if err == nil {
		return dst[:len(dst)+n], nil
	}
	r, size := utf8.DecodeRune(e.line[done:])
	column := 0
	for column < rows.Width()-1 && !bytes.Contains(rows.Value(row, column).B, e.line[done:done+size]) {
		column++
	}
	return dst, e.refusal(row, column, fmt.Errorf("the character %q cannot be written in %s", r, e.writer.Format.Charset))
}

func (e *encoder) hasSpecial(text []byte) bool { return e.special.index(text, 0) < len(text) }

// ordinary is a quick test of a value that certainly goes as it is, in a row of several.
func (e *encoder) ordinary(text []byte) bool {
	return len(text) > 0 && !e.doubtfulStart[text[0]] && text[len(text)-1] > ' ' && !e.hasSpecial(text)
}

// needsQuotes says why a bare value would read back as something else, or "".
func (e *encoder) needsQuotes(text []byte, column, width int) string {
	format := &e.writer.Format
	if e.hasSpecial(text) {
		if bytes.ContainsAny(text, "\r\n") {
			return "has a line break"
		}
		// A value may also end in the start of a delimiter of several characters.
		if bytes.Index(slices.Concat(text, []byte(format.Delimiter)), []byte(format.Delimiter)) < len(text) {
			return fmt.Sprintf("has the delimiter %q", format.Delimiter)
		}
	}
	switch start := bytes.TrimLeft(text, " "); {
	case format.Quote != 0 && len(start) > 0 && start[0] == format.Quote:
		return "starts with a quote"
	case column == 0 && bytes.HasPrefix(text, []byte(byteOrderMark)):
		return "starts with a byte-order mark"
	case width == 1 && len(text) == 0 && !e.writer.Hive:
		return "is empty, which would make a blank line"
	}
	return ""
}

// wantsQuotes is true of more than waybill's own reader needs, for others' sake.
func (e *encoder) wantsQuotes(text []byte, width int) bool {
	if len(text) == 0 {
		return width == 1 || e.writer.Format.EmptyIsNull()
	}
	if width == 1 && bytes.ContainsAny(text, anyUsualDelimiter) {
		return true // or a reader that detects the delimiter would find that one
	}
	first, last := text[0], text[len(text)-1]
	return first <= ' ' || last <= ' ' || e.hasSpecial(text) || string(text) == *e.writer.Format.Null ||
		string(text) == `\.` || bytes.HasPrefix(text, []byte(byteOrderMark))
}

func (e *encoder) appendQuoted(dst, text []byte) []byte {
	quote, escape := e.writer.Format.Quote, e.writer.Format.Quote
	if e.writer.Format.Backslash {
		escape = '\\'
	}
	dst = append(dst, quote)
	for _, c := range text {
		if c == quote || c == escape {
			dst = append(dst, escape)
		}
		dst = append(dst, c)
	}
	return append(dst, quote)
}
