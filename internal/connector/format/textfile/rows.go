package textfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A rowReader turns records into rows of the job's columns.
type rowReader struct {
	reader  *Reader
	file    *sourceFile
	out     *connector.Emitter
	columns []format.Column
	parsers []record.Parser
	needed  int
	// needsValues is set if a row of empty fields can be neither text nor NULLs.
	needsValues bool
	warned      bool
	decoded     bool
	// held rows are dirty unless the table ends with them. endsBare is set if the last row had only delimiters.
	held     []bareRun
	endsBare bool
}

func newRowReader(s *Reader, file *sourceFile, out *connector.Emitter) (*rowReader, error) {
	columns, err := format.WithPartitions(s.options.Columns, file.Path, s.options.Casts)
	for i := range columns {
		if file.places != nil && columns[i].InFile() {
			columns[i].Index = file.places[columns[i].Index]
		}
	}
	r := &rowReader{reader: s, file: file, out: out, columns: columns, needed: max(s.width, neededFields(columns))}
	for _, column := range columns {
		r.parsers = append(r.parsers, record.NewParser(column.Kind, column.Format, s.options.Casts))
		r.needsValues = r.needsValues || column.Constant == nil && column.Kind != record.Text && column.Kind != record.Bytes
	}
	if s.options.Format.EmptyIsNull() || s.options.Hive {
		r.needsValues = false
	}
	return r, err
}

func neededFields(columns []format.Column) (n int) {
	for _, column := range columns {
		if column.InFile() {
			n = max(n, column.Index+1)
		}
	}
	return n
}

func (r *rowReader) emit(row *scanner) error {
	flaw := r.shapeFlaw(row)
	r.endsBare = row.bareDelimiters()
	if flaw != nil && r.endsBare && r.reader.dropsBareEnd() {
		r.hold(row, flaw)
		return nil
	}
	if err := r.release(); err != nil {
		return err
	}
	if flaw != nil {
		r.out.AddMalformed(row.strings(), flaw)
		return r.out.EndRowAt(row.line)
	}
	reader := &r.reader.options
	// The peers take such a row, and with no header to go by it may be meant so.
	if usual := r.file.usualWidth; !reader.Header && usual >= r.needed && usual > 0 && row.wider(usual) {
		if !r.warned {
			r.warned = true
			r.reader.log.Warn(fmt.Sprintf("%s, line %d has %d fields where most rows have %d; "+
				"does a value hold an unquoted %q? Such rows count as altered, and --strict makes them dirty",
				r.file, row.line, len(row.fields), usual, reader.Format.Delimiter))
		}
		r.out.Doubt(row.strings(), errExtraFields)
	}
	for i := range r.columns {
		if constant := r.columns[i].Constant; constant != nil {
			r.out.Add(*constant)
			continue
		}
		if r.columns[i].Index >= len(row.fields) {
			r.out.AddNumber(record.Null, 0)
			continue
		}
		f := &row.fields[r.columns[i].Index]
		if null := reader.Format.Null; null != nil && !f.quoted && string(f.text) == *null {
			r.out.AddNumber(record.Null, 0)
		} else {
			r.add(i, f.text)
		}
	}
	return r.out.EndRowAt(row.line)
}

func (r *rowReader) add(column int, text []byte) {
	switch {
	case r.decoded && bytes.Contains(text, []byte("\ufffd")):
		r.out.AddUnreadable(text, fmt.Errorf("the field has bytes that are not valid %s", r.reader.options.Format.Charset))
	case r.columns[column].Kind == record.Text:
		r.out.AddBytes(record.Text, text)
	default:
		r.out.AddParsed(r.parsers[column], text)
	}
}

var errExtraFields = errors.New("the row has more fields than most")

var errOnlyDelimiters = errors.New(`the row has only delimiters; if it is meant as a row of NULLs, set nullFormat to ""`)

func (r *rowReader) shapeFlaw(row *scanner) error {
	if r.reader.options.Ragged {
		return row.flaw
	}
	most := r.reader.width
	if r.reader.options.Header {
		most = r.file.width
	}
	if err := row.shapeFlaw(r.needed, most); err != nil || !r.needsValues || !row.bareDelimiters() {
		return err
	}
	return errOnlyDelimiters
}

// shapeFlaw finds a record whose fields are not where the columns expect them.
// An extra one shows an unquoted delimiter, which shifts those after it.
func (s *scanner) shapeFlaw(fewest, most int) error {
	switch n := len(s.fields); {
	case s.flaw != nil:
		return s.flaw
	case n < fewest:
		return fmt.Errorf("the row has %d of the %d fields needed", n, fewest)
	case most > 0 && s.wider(most):
		return fmt.Errorf("the row has %d fields and the first has %d; does a value hold an unquoted %q?", n, most, s.delimiter)
	}
	return nil
}
