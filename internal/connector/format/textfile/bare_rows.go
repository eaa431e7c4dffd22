package textfile

import (
	"context"
	"fmt"
)

// A bareRun is some rows of nothing but delimiters, on lines that follow one another.
type bareRun struct {
	line, count int64
	width       int
	// flaw makes them dirty, if the table goes on after them.
	flaw error
}

// dropsBareEnd is false where the rows were counted before: by a survey, a writer, or the first release.
func (s *Reader) dropsBareEnd() bool {
	return s.options.Survey == nil && !s.verbatim && !s.options.Casts.FirstRelease
}

// hold keeps back a dirty row of bare delimiters, as spreadsheets leave many of them after a table.
func (r *rowReader) hold(row *scanner, flaw error) {
	if n := len(r.held); n > 0 {
		last := &r.held[n-1]
		if last.line+last.count == row.line && last.width == len(row.fields) {
			last.count++
			return
		}
	}
	r.held = append(r.held, bareRun{line: row.line, count: 1, width: len(row.fields), flaw: flaw})
}

// release emits the rows that were held, which have turned out to be within the table.
func (r *rowReader) release() error {
	for _, run := range r.held {
		for i := range run.count {
			r.out.AddMalformed(make([]string, run.width), run.flaw)
			if err := r.out.EndRowAt(run.line + i); err != nil {
				return err
			}
		}
	}
	r.held = r.held[:0]
	return nil
}

// endPiece ends the table, unless a later piece has a row of it.
func (r *rowReader) endPiece(ctx context.Context, piece int) error {
	if !r.endsBare {
		return nil
	}
	goesOn, err := r.file.cutter.hasValuesAfter(ctx, piece)
	if err != nil {
		return err
	}
	if goesOn {
		return r.release()
	}
	r.endTable()
	return nil
}

// endTable leaves out the rows that were held, and notes any rows of bare delimiters at the end.
func (r *rowReader) endTable() {
	options := &r.reader.options
	switch {
	case len(r.held) > 0:
		last := r.held[len(r.held)-1]
		r.reader.log.Warn(fmt.Sprintf("%s ends in rows of bare delimiters, so lines %d to %d are not copied",
			r.file, r.held[0].line, last.line+last.count-1))
	case r.endsBare && r.reader.dropsBareEnd() && !options.Hive && !options.Format.EmptyIsNull():
		r.reader.log.Warn(fmt.Sprintf("%s ends in rows of bare delimiters, which are copied as empty text; "+
			"they are left out if some column has a type other than string", r.file))
	}
	r.held = nil
	r.endsBare = false
}
