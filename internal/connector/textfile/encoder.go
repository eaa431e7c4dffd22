package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

// An encoder spells rows of text as lines that read back as the same rows.
type encoder struct {
	writer *job.FileWriter
	names  []string
	// special marks the bytes that a bare field cannot hold, or that may start
	// the delimiter.
	special [256]bool
	charset transform.Transformer // nil for UTF-8
	// mark is the byte-order mark with which the charset starts a file, if any.
	mark []byte
	line []byte
}

func newEncoder(w *job.FileWriter, names []string) *encoder {
	e := &encoder{writer: w, names: names}
	e.special['\n'], e.special['\r'], e.special[w.Format.Delimiter[0]] = true, true, true
	if !w.Plain {
		e.special[w.Format.Quote], e.special['\\'] = true, e.special['\\'] || w.Format.Backslash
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
	for column := range rows.Width() {
		if column > 0 {
			line = append(line, e.writer.Format.Delimiter...)
		}
		switch v := rows.Value(row, column); {
		case v.Kind == record.Null:
			line = append(line, *e.writer.Format.Null...)
		case e.writer.Plain:
			if cause := e.needsQuotes(v.B, column, rows.Width()); cause != "" {
				return dst, e.refusal(row, column, errors.New("the value "+cause+", and the text format has no quoting; use fileFormat csv"))
			}
			line = append(line, v.B...)
		case e.writer.QuoteAll || e.wantsQuotes(v.B, rows.Width()):
			line = e.appendQuoted(line, v.B)
		default:
			line = append(line, v.B...)
		}
	}
	line = append(line, e.writer.LineEnd...)
	if e.charset == nil {
		return line, nil
	}
	e.line = line
	return e.appendEncoded(dst, rows, row)
}

func (e *encoder) refusal(row, column int, reason error) error {
	return &connector.RowError{Row: row, Column: e.names[column], Cause: connector.CauseConversion, Err: reason}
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

func (e *encoder) hasSpecial(text []byte) bool {
	for _, c := range text {
		if e.special[c] {
			return true
		}
	}
	return false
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
	case width == 1 && len(text) == 0:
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
