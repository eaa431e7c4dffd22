package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const initialBuffer = 256 << 10

// A field is borrowed from its scanner until the next record.
type field struct {
	text   []byte
	quoted bool
}

// A scanner splits UTF-8 text into records. Unlike encoding/csv it tells a quoted
// field from a bare one, and leaves the line breaks inside quotes as they are.
// A record ends at LF, CR LF or CR.
type scanner struct {
	// These describe the last record.
	fields []field
	line   int64
	// flaw is set if the record's quotes are wrong but its end is certain.
	flaw error

	in        io.Reader
	delimiter []byte
	quote     byte
	backslash bool
	comment   byte
	trim      bool
	// stops marks the bytes at which a bare field may end.
	stops byteSet
	// unusual is set once lines are seen to end in CR alone.
	unusual bool

	buf       []byte
	start     int   // of the next record in buf
	passed    int64 // bytes before buf
	eof       bool
	nextLine  int64
	unescaped []byte
}

func newScanner(in io.Reader, r *format.ReadOptions) *scanner {
	s := &scanner{
		in: in, delimiter: []byte(r.Format.Delimiter), quote: r.Format.Quote, backslash: r.Format.Backslash,
		comment: r.Comment, trim: r.TrimSpace, buf: make([]byte, 0, initialBuffer), nextLine: 1,
	}
	s.stops = newByteSet('\n', '\r', s.delimiter[0])
	if s.backslash && s.quote == 0 {
		s.stops = newByteSet('\n', '\r', s.delimiter[0], '\\')
	}
	return s
}

// errMore means that the buffer ends within the record.
var errMore = errors.New("more input is needed")

// next reads a record, or returns [io.EOF].
func (s *scanner) next() error {
	for s.comment != 0 {
		if text, err := s.peek(1); err != nil || text[0] != s.comment {
			break
		}
		if err := s.skipLine(); err != nil {
			return err
		}
	}
	return s.advance(s.record)
}

// skipLine passes one line, whatever its quotes.
func (s *scanner) skipLine() error {
	return s.advance(func(text []byte) (int, int64, error) {
		end := bytes.IndexAny(text, "\r\n")
		if end < 0 {
			end = len(text)
		}
		size, err := s.lineEnd(text, end)
		return size, 1, err
	})
}

// offset returns how many bytes come before the next record.
func (s *scanner) offset() int64 { return s.passed + int64(s.start) }

// skipTo passes each record that starts before an offset. It parses only those that
// may hold a line break.
func (s *scanner) skipTo(offset int64) error {
	for s.offset() < offset {
		text, err := s.peek(1)
		if err != nil {
			return err
		}
		text = text[:min(int64(len(text)), offset-s.offset()-1)]
		if s.quote != 0 {
			text, _, _ = bytes.Cut(text, []byte{s.quote})
		} else if s.backslash {
			text, _, _ = bytes.Cut(text, []byte{'\\'})
		}
		text = bytes.TrimSuffix(text, []byte("\r")) // which an LF may follow
		lines := text[:bytes.LastIndexAny(text, "\r\n")+1]
		s.start, s.nextLine = s.start+len(lines), s.nextLine+countLines(lines)
		if err := s.next(); err != nil {
			return err
		}
	}
	return nil
}

// peek returns the text that is next: at least n bytes, unless it ends sooner.
func (s *scanner) peek(n int) ([]byte, error) {
	for len(s.buf)-s.start < n && !s.eof {
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
	if s.start == len(s.buf) {
		return nil, io.EOF
	}
	return s.buf[s.start:], nil
}

// advance runs parse on more and more text until it has enough.
func (s *scanner) advance(parse func(text []byte) (size int, lines int64, err error)) error {
	s.line = s.nextLine
	for needed := 1; ; {
		text, err := s.peek(needed)
		if err != nil {
			return err
		}
		size, lines, err := parse(text)
		if !errors.Is(err, errMore) {
			s.start, s.nextLine = s.start+size, s.nextLine+lines
			return err
		}
		needed = len(text) + 1
		if tooLarge(text, s.quote) {
			return fmt.Errorf("line %d: the row is larger than the limit of %d MiB; is a quote left open?",
				s.line, record.MaxRowBytes>>20)
		}
	}
}

// fill reads until the buffer is full, so a long record is parsed few times.
func (s *scanner) fill() error {
	rest := s.buf[s.start:]
	s.passed += int64(s.start)
	switch {
	case len(rest) > record.MaxRowBytes: // it is mostly hex or escapes
		s.buf = make([]byte, 0, len(rest)+record.MaxRowBytes)
	case len(rest) > cap(s.buf)/2:
		s.buf = make([]byte, 0, min(2*cap(s.buf), record.MaxRowBytes+initialBuffer))
	}
	s.buf, s.start = append(s.buf[:0], rest...), 0
	// Not io.ReadFull: a cut archive's ErrUnexpectedEOF must not pass for the end.
	for len(s.buf) < cap(s.buf) && !s.eof {
		n, err := s.in.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf, s.eof = s.buf[:len(s.buf)+n], errors.Is(err, io.EOF)
		if err != nil && !s.eof {
			return damaged("file", err)
		}
	}
	return nil
}

// lineEnd returns the offset past the line end at i, or at the end of the text.
func (s *scanner) lineEnd(text []byte, i int) (int, error) {
	switch {
	case i < len(text) && text[i] == '\n':
		return i + 1, nil
	case i+1 < len(text) && text[i+1] == '\n':
		return i + 2, nil
	case i+1 >= len(text) && !s.eof:
		return 0, errMore
	}
	return min(i+1, len(text)), nil
}

var errAfterQuote = errors.New(`there is text after a closing quote; a quote inside a field is written twice, as ""`)

func (s *scanner) record(text []byte) (size int, lines int64, err error) {
	s.fields, s.unescaped, s.flaw = s.fields[:0], s.unescaped[:0], nil
	if size, ok := s.plainRecord(text); ok {
		return size, 1, nil
	}
	s.fields = s.fields[:0]
	for i := 0; ; i += len(s.delimiter) {
		if len(s.fields) == format.MaxColumns {
			return 0, 0, fmt.Errorf("line %d: the row has more than the limit of %d fields", s.line, format.MaxColumns)
		}
		var f field
		if open := s.skipSpaces(text, i); s.quote != 0 && open < len(text) && text[open] == s.quote {
			f, i, err = s.quoted(text, open+1)
			if err != nil {
				return 0, 0, err
			}
			lines += countLines(text[open:i])
			closed := s.skipSpaces(text, i)
			_, i = s.bare(text, closed)
			if i > closed {
				s.flaw, f = errAfterQuote, field{text: text[open:i]}
			}
		} else {
			f, i = s.bare(text, i)
		}
		s.fields = append(s.fields, f)
		if i < len(text) && text[i] != '\n' && text[i] != '\r' {
			continue
		}
		size, err = s.lineEnd(text, i)
		if err == nil && s.flaw != nil && lines > 0 {
			// A stray quote may have swallowed whole rows, which cannot be counted.
			err = fmt.Errorf("line %d: a quote is not closed on its line, and where it closes (line %d) %w",
				s.line, s.line+lines, s.flaw)
		}
		return size, lines + 1, err
	}
}

// plainRecord is a quicker way through a line with no quote or escape in it.
func (s *scanner) plainRecord(text []byte) (size int, ok bool) {
	if s.unusual || s.trim || s.backslash || len(s.delimiter) > 1 {
		return 0, false
	}
	const longest = format.MaxColumns - 1
	end := bytes.IndexByte(text[:min(len(text), longest)], '\n')
	if end < 0 {
		s.unusual = bytes.IndexByte(text[:min(len(text), longest)], '\r') >= 0 && len(text) >= longest
		return 0, false
	}
	line := bytes.TrimSuffix(text[:end], []byte("\r"))
	if bytes.IndexByte(line, s.quote) >= 0 || bytes.IndexByte(line, '\r') >= 0 {
		return 0, false
	}
	fields, start, delimiters := s.fields, 0, spread(s.delimiter[0])
	i := 0
	for ; i+8 <= len(line); i += 8 {
		for found := zeroBytes(binary.LittleEndian.Uint64(line[i:]) ^ delimiters); found != 0; found &= found - 1 {
			at := i + bits.TrailingZeros64(found)/8
			fields, start = append(fields, field{text: line[start:at]}), at+1
		}
	}
	for ; i < len(line); i++ {
		if line[i] == s.delimiter[0] {
			fields, start = append(fields, field{text: line[start:i]}), i+1
		}
	}
	fields = append(fields, field{text: line[start:]})
	s.fields = fields
	return end + 1, true
}

func (s *scanner) skipSpaces(text []byte, i int) int {
	for i < len(text) && text[i] == ' ' && s.delimiter[0] != ' ' {
		i++
	}
	return i
}

// bare reads up to a delimiter or a line end, and returns the offset of that.
func (s *scanner) bare(text []byte, start int) (field, int) {
	i, escaped := start, false
	for i = s.stops.index(text, i); i < len(text); i = s.stops.index(text, i+1) {
		c := text[i]
		if c == '\n' || c == '\r' || c == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(text[i:], s.delimiter)) {
			break
		}
		if c == '\\' && s.backslash && s.quote == 0 && i+1 < len(text) {
			i, escaped = i+1, true
		}
	}
	f := field{text: text[start:i]}
	if s.trim {
		f.text = bytes.Trim(f.text, " \t")
	}
	if escaped && string(f.text) != `\N` {
		f = field{text: s.unescape(f.text), quoted: true}
	}
	return f, i
}

// quoted reads up to the closing quote, and returns the offset past that.
func (s *scanner) quoted(text []byte, start int) (field, int, error) {
	escaped := false
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && s.backslash, c == s.quote && i+1 < len(text) && text[i+1] == s.quote:
			i, escaped = i+1, true
		case c == s.quote && escaped:
			return field{s.unescape(text[start:i]), true}, i + 1, nil
		case c == s.quote:
			return field{text[start:i], true}, i + 1, nil
		}
	}
	if s.eof {
		return field{}, 0, fmt.Errorf("line %d: a quote is never closed, so the file may be cut short", s.line)
	}
	return field{}, 0, errMore
}

func (s *scanner) unescape(text []byte) []byte {
	start := len(s.unescaped)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && s.backslash && i+1 < len(text) {
			i++
			c = text[i]
			if bytes.IndexByte([]byte("nrtbf0"), c) >= 0 {
				c = "\n\r\t\b\f\x00"[bytes.IndexByte([]byte("nrtbf0"), c)]
			}
		} else if c == s.quote && s.quote != 0 {
			i++
		}
		s.unescaped = append(s.unescaped, c)
	}
	return s.unescaped[start:]
}

func countLines(text []byte) int64 {
	if bytes.IndexByte(text, '\r') < 0 {
		return int64(bytes.Count(text, []byte("\n")))
	}
	return int64(bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")))
}

// blank reports whether the last record is an empty line, or one of spaces only.
func (s *scanner) blank() bool {
	return len(s.fields) == 1 && !s.fields[0].quoted && len(bytes.Trim(s.fields[0].text, " \t\x1a")) == 0
}

// bareDelimiters reports whether the last record has several fields, all empty.
func (s *scanner) bareDelimiters() bool {
	return len(s.fields) > 1 && !slices.ContainsFunc(s.fields, func(f field) bool { return len(f.text) > 0 || f.quoted })
}

// wider reports whether the last record has anything past its first n fields.
func (s *scanner) wider(n int) bool {
	return len(s.fields) > n && slices.ContainsFunc(s.fields[n:], func(f field) bool { return len(f.text) > 0 })
}

// filled returns how many fields of the last record hold more than spaces.
func (s *scanner) filled() (n int) {
	for _, f := range s.fields {
		if len(bytes.TrimSpace(f.text)) > 0 {
			n++
		}
	}
	return n
}

func (s *scanner) strings() []string {
	texts := make([]string, len(s.fields))
	for i, f := range s.fields {
		texts[i] = string(f.text)
	}
	return texts
}

// unended reports whether the text stopped with no line break after the last record.
func (s *scanner) unended() bool {
	return s.eof && s.start == len(s.buf) && s.start > 0 && s.buf[s.start-1] != '\n' && s.buf[s.start-1] != '\r'
}
