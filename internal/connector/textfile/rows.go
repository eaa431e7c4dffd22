package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/record"
)

// A rowReader turns records into rows of the job's columns.
type rowReader struct {
	source  *Source
	out     *connector.Emitter
	parsers []record.Parser
	needed  int
	// needsValues is set if a row of empty fields can be neither text nor NULLs.
	needsValues bool
	decoded     bool
}

func newRowReader(s *Source, out *connector.Emitter) *rowReader {
	r := &rowReader{source: s, out: out, needed: max(s.width, neededFields(s.reader.Columns))}
	for _, column := range s.reader.Columns {
		r.parsers = append(r.parsers, record.NewParser(column.Kind, column.Format, s.reader.Casts))
		r.needsValues = r.needsValues || column.Constant == nil && column.Kind != record.Text && column.Kind != record.Bytes
	}
	if null := s.reader.Format.Null; null != nil && *null == "" {
		r.needsValues = false
	}
	return r
}

func neededFields(columns []job.FileColumn) (n int) {
	for _, column := range columns {
		if column.Constant == nil {
			n = max(n, column.Index+1)
		}
	}
	return n
}

func (r *rowReader) emit(row *scanner, firstWidth int) error {
	if flaw := r.shapeFlaw(row, firstWidth); flaw != nil {
		r.out.AddMalformed(row.strings(), flaw)
		return r.out.EndRowAt(row.line)
	}
	reader := &r.source.reader
	for i := range reader.Columns {
		if constant := reader.Columns[i].Constant; constant != nil {
			r.out.Add(*constant)
			continue
		}
		f := row.fields[reader.Columns[i].Index]
		if null := reader.Format.Null; null != nil && !f.quoted && string(f.text) == *null {
			r.out.Add(record.Value{})
			continue
		}
		if r.decoded && bytes.Contains(f.text, []byte("\ufffd")) {
			r.out.AddUnreadable(f.text, fmt.Errorf("the field has bytes that are not valid %s", reader.Format.Charset))
			continue
		}
		switch v, altered, err := r.parsers[i].Parse(f.text); {
		case err != nil:
			r.out.AddUnreadable(f.text, err)
		case altered:
			r.out.AddAltered(v)
		default:
			r.out.Add(v)
		}
	}
	return r.out.EndRowAt(row.line)
}

var errOnlyDelimiters = errors.New(`the row has only delimiters; if it is meant as a row of NULLs, set nullFormat to ""`)

// shapeFlaw finds a row whose fields are not where the columns expect them. An
// extra one shows an unquoted delimiter, which shifts those after it.
func (r *rowReader) shapeFlaw(row *scanner, firstWidth int) error {
	most := r.source.width
	if r.source.reader.Header {
		most = firstWidth
	}
	switch n := len(row.fields); {
	case row.flaw != nil:
		return row.flaw
	case n < r.needed:
		return fmt.Errorf("the row has %d of the %d fields needed", n, r.needed)
	case r.needsValues && row.bareDelimiters():
		return errOnlyDelimiters
	case most > 0 && n > most && slices.ContainsFunc(row.fields[most:], func(f field) bool { return len(f.text) > 0 }):
		return fmt.Errorf("the row has %d fields and the first has %d; does a value hold an unquoted %q?", n, most, r.source.reader.Format.Delimiter)
	}
	return nil
}
