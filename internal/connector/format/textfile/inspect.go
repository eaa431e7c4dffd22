package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

const (
	sampleBytes = 128 << 10
	sampleRows  = 50
)

// A sample is the start of a file, by which its layout is judged.
type sample struct {
	text []byte
	// skipped counts the lines before text.
	skipped int
	// announced is the delimiter that a sep= line names, as Excel writes it.
	announced string
	// estimate is the file's number of lines, or -1.
	estimate int64
	// whole is set if the file has no more.
	whole bool
}

var (
	errSampled = errors.New("sampled")
	sepLine    = regexp.MustCompile(`^"?sep=([^\r\n"])"?[\r\n]`)
)

func takeSample(ctx context.Context, file store.File, reader format.ReadOptions) (s sample, err error) {
	reader.Format.Delimiter = "," // lines are only skipped here
	err = eachText(ctx, file, &reader.Format, func(t text) error {
		lines := newScanner(t, &reader)
		start, err := lines.peek(sampleBytes)
		s.skipped = reader.SkipLines
		if s.skipped == 0 {
			if match := sepLine.FindSubmatch(start); match != nil {
				s.announced, s.skipped = string(match[1]), 1
			}
		}
		for i := 0; i < s.skipped && err == nil; i++ {
			err = lines.skipLine()
		}
		if err == nil {
			s.text, err = lines.peek(sampleBytes)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(s.text) > 16 && bytes.Count(s.text, []byte{0}) > len(s.text)/3 {
			return errors.New("the file is full of NUL bytes; if it is text, its encoding may be UTF-16LE or UTF-16BE")
		}
		s.whole, s.estimate = lines.eof, countLines(s.text)
		if !s.whole && t.packed {
			s.estimate = -1
		} else if !s.whole {
			s.estimate = s.estimate * file.Size / int64(len(s.text))
		}
		return errSampled
	})
	if errors.Is(err, errSampled) {
		err = nil
	}
	return s, err
}

// A sampleRow is a record that is not blank.
type sampleRow struct {
	line   int64
	fields []string
	filled int
}

// padded reports whether a space follows every delimiter.
func (r sampleRow) padded() bool {
	return len(r.fields) > 1 && !slices.ContainsFunc(r.fields[1:], func(text string) bool {
		return !strings.HasPrefix(text, " ")
	})
}

// rows splits the sample as the reader would with a delimiter.
func (s sample) rows(reader format.ReadOptions, delimiter string) []sampleRow {
	reader.Format.Delimiter = delimiter
	records := newScanner(bytes.NewReader(s.text), &reader)
	var rows []sampleRow
	for len(rows) <= sampleRows && records.next() == nil {
		if !records.blank() {
			rows = append(rows, sampleRow{records.line + int64(s.skipped), records.strings(), records.filled()})
		}
	}
	if !s.whole && len(rows) > 1 { // the last may be cut
		rows = rows[:len(rows)-1]
	}
	return rows
}

// usualWidth returns the number of fields that most rows have, the larger of
// equals, and how many have it.
func usualWidth(rows []sampleRow) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		n := len(row.fields)
		counts[n]++
		if counts[n] > count || counts[n] == count && n > width {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// inspect refuses a file that the job's settings would misread from end to end.
func (s *Reader) inspect(ctx context.Context, found store.File, sample sample) (sourceFile, error) {
	delimiter := s.options.Format.Delimiter
	file := sourceFile{File: found, skipLines: sample.skipped, rows: -1, estimate: sample.estimate}
	if sample.announced != "" && sample.announced != delimiter {
		return file, fmt.Errorf("line 1 says the delimiter is %q, but the job's fieldDelimiter is %q",
			sample.announced, delimiter)
	}
	rows := s.skipTitle(&file, sample.rows(s.options, delimiter))
	if len(rows) == 0 {
		return file, s.measureFirstRow(ctx, &file)
	}
	file.width, file.padded = len(rows[0].fields), s.options.Header && rows[0].padded()

	if s.options.Header {
		file.header = rows[0].fields
	}
	width, count := usualWidth(rows)
	if count*2 > len(rows) {
		file.usualWidth = width
	}

	needed := neededFields(s.options.Columns)
	if tooFew := width < needed || s.options.Header && file.width == 1 && needed > 1; tooFew {
		if likely := sample.likelyDelimiters(s.options); len(likely) > 0 && !slices.Contains(likely, delimiter) {
			return file, fmt.Errorf("the fields are separated by %q, but the job's fieldDelimiter is %q", likely[0], delimiter)
		}
	}
	s.doubtDelimiter(found.String(), sample)
	if first := preamble(rows); first > 0 && (s.options.Header || needed == 0 && rows[0].filled == 1 && file.width == 1) {
		return file, fmt.Errorf(`the table seems to start at line %d, under a title or notes; add "skipLines": %d to the reader`,
			rows[first].line, rows[first].line-1)
	}
	if !sample.whole && len(rows) == 1 {
		return file, s.measureFirstRow(ctx, &file)
	}
	return file, nil
}

// measureFirstRow reads as far as it takes, for a row larger than a sample.
func (s *Reader) measureFirstRow(ctx context.Context, file *sourceFile) error {
	headless := Reader{options: s.options}
	headless.options.Header, headless.options.KeepBlankLines, file.width = false, true, 0
	return eachText(ctx, file.File, &s.options.Format, func(t text) error {
		return headless.eachRow(s.newScanner(t, file), file, func(row *scanner) (bool, error) {
			if !row.blank() || s.options.Format.EmptyIsNull() || s.options.Hive {
				file.width = len(row.fields)
			}
			return row.blank(), nil
		})
	})
}

// FirstRow returns the fields of a file's first row that is not blank, however the file is packed.
func FirstRow(ctx context.Context, file store.File, style format.Text) (fields []string, _ error) {
	style.Compression = codec.Uncompressed
	options := format.ReadOptions{Format: style}
	sample, err := takeSample(ctx, file, options)
	if rows := sample.rows(options, style.Delimiter); len(rows) > 0 {
		fields = rows[0].fields
	}
	return fields, err
}
