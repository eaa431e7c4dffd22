package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A surveyor works out the layout and the types of files that no job describes.
// It reads them whole, since one late value can rule a type out. Where a file
// could be read in two ways it stops, and names the option that decides.
type surveyor struct {
	reader    *Reader
	notations notations
	// header is the first row of the first file.
	first   store.File
	header  []string
	columns []*columnSurvey
	// malformed counts the rows that are sure to be dirty.
	malformed int64
	// trimmed is set if the last file that was walked has rows after its table.
	trimmed bool
}

func (s *Reader) survey(ctx context.Context, files []store.File) error {
	notations, err := notationsOf(&s.options)
	if err != nil {
		return err
	}
	v := &surveyor{reader: s, notations: notations}
	filled := slices.ContainsFunc(files, func(f store.File) bool { return f.Size > 0 })
	for _, found := range files {
		if found.Size == 0 && filled { // a marker such as _SUCCESS
			s.files = append(s.files, sourceFile{File: found})
			continue
		}
		file, err := v.layout(ctx, found)
		if err == nil {
			file.rows, err = v.scan(ctx, file)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return blame(found, err)
		}
		file.estimate = file.rows
		file.counted = true
		if !v.trimmed {
			file.rows = -1
		}
		s.files = append(s.files, file)
	}
	if err := v.checkHeader(); err != nil {
		return blame(v.first, err)
	}
	v.describe()
	return s.finishSurvey()
}

// blame makes a file's content the job's fault, but not a failure to reach it.
func blame(file store.File, err error) error {
	if errors.Is(err, connector.ErrTransient) {
		return fmt.Errorf("%s: %w", file, err)
	}
	return config.Place{File: file.String()}.Errorf("%w", err)
}

func (s *Reader) finishSurvey() error {
	s.options.Columns = s.options.WithFolders(s.options.Columns)
	s.declareColumns()
	if pattern := s.options.Survey.DateFormat; pattern != "" && !slices.ContainsFunc(s.columns, isTemporal) {
		s.log.Warn(fmt.Sprintf("no column has only dates in the format %s, which --date-format gives", pattern))
	}
	for _, name := range s.options.Survey.TextColumns {
		if !slices.ContainsFunc(s.columns, func(c record.Column) bool { return strings.EqualFold(c.Name, name) }) {
			return config.Place{Path: "--text"}.Errorf("the file has no column %s", name)
		}
	}
	return nil
}

func isTemporal(c record.Column) bool { return c.Type.Kind.Temporal() }

func (v *surveyor) layout(ctx context.Context, found store.File) (sourceFile, error) {
	path := found.String()
	reader := &v.reader.options
	sample, err := takeSample(ctx, found, *reader)
	if err != nil {
		return sourceFile{}, err
	}
	if reader.Format.Delimiter == "" {
		reader.Format.Delimiter, err = chooseDelimiter(sample, *reader, path)
		if err != nil {
			return sourceFile{}, err
		}
		if !slices.Contains(usualDelimiters, reader.Format.Delimiter) {
			v.reader.log.Info(fmt.Sprintf("%s is split at %q; --delimiter chooses another", path, reader.Format.Delimiter))
		}
	} else {
		v.reader.doubtDelimiter(path, sample)
	}
	rows := sample.rows(*reader, reader.Format.Delimiter)
	if len(rows) == 0 {
		return sourceFile{}, errors.New("the file is empty, or its first row never ends")
	}
	file := sourceFile{File: found, skipLines: sample.skipped}
	if !reader.Survey.HeaderKnown && reader.SkipLines == 0 {
		rows = v.reader.skipTitle(&file, rows)
		if first := preamble(rows); first > 0 {
			return file, fmt.Errorf("the table seems to start at line %d, under a title or notes; "+
				"give --skip-lines %d, or --header if line %d has the column names",
				rows[first].line, rows[first].line-1, rows[0].line)
		}
	}
	file.padded = reader.Header && rows[0].padded()
	top := rows[0].fields
	for i := range top {
		top[i] = strings.TrimSpace(top[i])
	}
	if reader.Header && slices.ContainsFunc(top, func(name string) bool { return !utf8.ValidString(name) }) {
		return file, v.wrongEncoding(rows[0].line)
	}
	if v.header == nil {
		v.first, v.header = found, top
		for range top {
			v.columns = append(v.columns, newColumnSurvey(v.notations))
		}
	}
	file.width = len(top)
	file.places, err = v.placesOf(top)
	return file, err
}

func (v *surveyor) wrongEncoding(line int64) error {
	return fmt.Errorf("line %d is not valid %s; give the file's encoding, such as --encoding GBK or --encoding windows-1252",
		line, v.reader.options.Format.Charset)
}

var totalLabel = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|合计|总计|合計)\s*:?\s*$`)

// scan feeds every value to its column's guess, and returns how many rows the
// table has. Rows of bare delimiters at the end, as spreadsheets leave, are not its.
func (v *surveyor) scan(ctx context.Context, file sourceFile) (rows int64, err error) {
	footer := v.reader.options.Survey.FooterRows
	limit := int64(-1)
	if footer > 0 {
		limit, err = v.walk(ctx, file, -1, func(*scanner) error { return nil })
		if err != nil {
			return 0, err
		}
		limit = max(limit-int64(footer), 0)
	}
	var totalLine, lastLine int64
	rows, err = v.walk(ctx, file, limit, func(row *scanner) error {
		lastLine = row.line
		if slices.ContainsFunc(row.fields[:min(2, len(row.fields))], isTotalLabel) {
			totalLine = row.line
		}
		return v.observe(row, file)
	})
	if err == nil && footer < 0 && rows > 1 && totalLine == lastLine {
		err = fmt.Errorf("line %d looks like a row of totals; give --footer-rows 1 to leave it out, "+
			"or --footer-rows 0 to copy it", totalLine)
	}
	return rows, err
}

func isTotalLabel(f field) bool {
	const longest = 16
	return len(f.text) > 2 && len(f.text) < longest && f.text[0] > '9' && totalLabel.Match(f.text)
}

// walk calls use for the first limit rows, or all if it is negative, and counts
// them up to the last that is not empty.
func (v *surveyor) walk(ctx context.Context, file sourceFile, limit int64, use func(*scanner) error) (rows int64, err error) {
	var seen, texts int64
	keepEmpty := v.reader.options.Survey.FooterRows == 0
	err = eachText(ctx, file.File, &v.reader.options.Format, func(t text) error {
		texts++
		if texts > 1 {
			return errors.New("the archive holds several files, which may differ in their columns; unpack it")
		}
		return v.reader.eachRow(v.reader.newScanner(t, &file), &file, func(row *scanner) (bool, error) {
			if seen == limit || ctx.Err() != nil {
				return false, ctx.Err()
			}
			seen++
			if row.bareDelimiters() && !keepEmpty {
				return true, nil
			}
			rows = seen
			if t.decoded && slices.ContainsFunc(row.fields, func(f field) bool {
				return bytes.Contains(f.text, []byte("\ufffd"))
			}) {
				return false, v.wrongEncoding(row.line)
			}
			return true, use(row)
		})
	})
	v.trimmed = limit >= 0 || seen > rows
	if limit < 0 && seen > rows {
		v.reader.log.Warn(fmt.Sprintf("%s ends in %d rows of bare delimiters, which are not copied; "+
			"--footer-rows 0 copies them as NULLs", file, seen-rows))
	}
	return rows, err
}

func (v *surveyor) observe(row *scanner, file sourceFile) error {
	if flaw := row.shapeFlaw(file.width, file.width); flaw != nil {
		// Failing now spares a table that is half filled.
		v.malformed++
		if most := v.reader.options.Survey.MostMalformed; most >= 0 && v.malformed > most {
			return fmt.Errorf("line %d: %w; correct it, or allow dirty rows with --error-limit", row.line, flaw)
		}
		return nil
	}
	null := v.reader.options.Format.Null
	for i, column := range v.columns {
		if file.places != nil {
			i = file.places[i]
		}
		f := &row.fields[i]
		if !utf8.Valid(f.text) {
			return v.wrongEncoding(row.line)
		}
		if len(f.text) > 0 && (f.quoted || string(f.text) != *null) {
			column.observe(f.text, row.line)
		}
	}
	return nil
}

// describe gives the source its columns. Values are still read as text: the types say
// what a new table needs, and the notations how a cast is to read them.
func (v *surveyor) describe() {
	s := v.reader
	around := surroundings{semicolons: s.options.Format.Delimiter == ";"}
	names := v.names()
	for i, column := range v.columns {
		if !s.isNamedAsText(names[i]) && column.hasDecimalCommas(around.semicolons) {
			around.decimalCommas = true
		}
	}
	for i, name := range names {
		column := v.columns[i]
		if v.header[i] == "" && column.plain.kind == record.Null && s.options.Header && len(names) > 1 {
			continue // a delimiter at the end of each line
		}
		f := finding{Type: record.Type{Kind: record.Text, Traits: record.Spelled}}
		if !s.isNamedAsText(name) {
			f = column.conclude(around)
		}
		s.report(name, &f)
		s.options.Columns = append(s.options.Columns, format.Column{Name: name, Index: i, Kind: record.Text})
		s.columns = append(s.columns, record.Column{Name: name, Type: f.Type})
	}
}

func (s *Reader) isNamedAsText(name string) bool {
	return slices.ContainsFunc(s.options.Survey.TextColumns, func(text string) bool { return strings.EqualFold(text, name) })
}

func (s *Reader) report(column string, f *finding) {
	if f.warning != "" {
		s.log.Warn(fmt.Sprintf("the column %s %s", column, f.warning))
	}
	if f.note != "" {
		s.log.Info(fmt.Sprintf("the column %s %s", column, f.note))
	}
}
