// Package textfile reads and writes files that have a row on each line: delimited text, and JSON Lines.
package textfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Reader reads files whole or, if they are large and plain, in pieces.
type Reader struct {
	options format.ReadOptions
	log     *slog.Logger
	files   []sourceFile
	columns []record.Column
	// width is the number of fields that every row must have, or 0 if rows only
	// need those that the columns name.
	width int
	// verbatim is set for waybill's own files, in which U+FFFD is only a character.
	verbatim bool
}

// A sourceFile is a file and what a look at its start told.
type sourceFile struct {
	store.File
	// cutter is nil unless it is read in pieces.
	cutter *cutter
	// width is the number of fields in its first row.
	width int
	// usualWidth is the number that most of its first rows have, or 0.
	usualWidth int
	header     []string
	// places, if set, has the field of each column, as its header has another order than the first file's.
	places []int
	// skipLines is how many lines come before its table.
	skipLines int
	// padded is set if its header is like "a, b, c", where no space is part of a value.
	padded bool
	// rows, if not negative, is how many rows are the table's.
	rows     int64
	estimate int64
	// counted is set if the estimate is exact, because the whole file was surveyed.
	counted bool
}

var _ format.Reader = (*Reader)(nil)

// Read checks that each file starts as the job says.
func Read(ctx context.Context, files []store.File, config *format.ReadOptions, log *slog.Logger) (*Reader, error) {
	s := &Reader{options: *config, log: log}
	switch {
	case config.FileFormat == format.JSONLines:
		return s, s.openJSON(ctx, files)
	case config.Survey != nil:
		return s, s.survey(ctx, files)
	}
	if err := s.inspectAll(ctx, files); err != nil {
		return nil, err
	}
	if len(config.Columns) == 0 {
		if err := s.takeEveryField(); err != nil {
			return nil, err
		}
	}
	s.declareColumns()
	return s, nil
}

// declareColumns describes those of the job's columns that have not been.
func (s *Reader) declareColumns() {
	for _, column := range s.options.Columns[len(s.columns):] {
		t := record.Type{Kind: column.Kind, Zone: s.options.Casts.Zone, Traits: record.Spelled}
		s.columns = append(s.columns, record.Column{Name: column.Name, Type: t})
	}
}

// inspectAll takes a few samples at a time, since each may be a request to a server.
func (s *Reader) inspectAll(ctx context.Context, files []store.File) error {
	for some := range slices.Chunk(files, 4) {
		samples, failures := make([]sample, len(some)), make([]error, len(some))
		var sampling sync.WaitGroup
		for i := range some {
			sampling.Go(func() {
				failures[i] = panics.Catch(func() (err error) {
					samples[i], err = takeSample(ctx, some[i], s.options)
					return err
				})
			})
		}
		sampling.Wait()
		for i, err := range failures {
			var file sourceFile
			if err == nil {
				file, err = s.inspect(ctx, some[i], samples[i])
			}
			if err != nil {
				return fmt.Errorf("%s: %w", some[i], err)
			}
			s.add(file)
		}
	}
	return nil
}

func (s *Reader) add(file sourceFile) {
	if file.width == 0 {
		s.log.Warn(file.String() + " is empty")
	}
	if len(s.files) > 0 && file.header != nil && s.files[0].header != nil && !sameNames(file.header, s.files[0].header) {
		s.log.Warn(fmt.Sprintf("%s has another header than %s, and its columns are taken by position all the same",
			file, s.files[0]))
	}
	s.files = append(s.files, file)
}

func (s *Reader) takeEveryField() error {
	var first store.File
	for _, file := range s.files {
		if s.width == 0 {
			s.width, first = file.width, file.File
		} else if file.width != 0 && file.width != s.width {
			return fmt.Errorf("%s starts with %d fields and %s with %d", first, s.width, file, file.width)
		}
	}
	for i := range s.width {
		s.options.Columns = append(s.options.Columns, format.Column{Name: format.IndexName(i), Index: i, Kind: record.Text})
	}
	if s.width > 0 {
		s.options.Columns = s.options.WithFolders(s.options.Columns)
	}
	return nil
}

// Columns implements [format.Reader].
func (s *Reader) Columns() []record.Column { return s.columns }

// EstimateRows implements [format.Reader].
func (s *Reader) EstimateRows() (rows int64) {
	for _, file := range s.files {
		if file.estimate < 0 {
			return 0
		}
		rows += file.estimate
	}
	return rows
}

// Measure implements [format.Reader].
func (s *Reader) Measure(index int) format.Measure {
	file := &s.files[index]
	return format.Measure{Length: file.Size, Unit: "byte", Rows: file.estimate, Counted: file.counted}
}

// Read implements [format.Reader]. A row's position is its line.
func (s *Reader) Read(ctx context.Context, index, piece int, out *connector.Emitter) error {
	file := &s.files[index]
	rows, err := newRowReader(s, file, out)
	if err != nil || file.Size == 0 && s.options.Format.Compression == codec.Uncompressed {
		out.SetExtent(connector.Extent{})
		return errors.Join(err, ctx.Err())
	}
	emit, left, done := rows.emit, file.rows, ctx.Done()
	if s.options.FileFormat == format.JSONLines {
		emit = newObjectReader(rows).emit
	}
	use := func(row *scanner) (more bool, err error) {
		select {
		case <-done:
			return false, ctx.Err()
		default:
		}
		if left == 0 { // what follows the table is read only to reach the end
			return true, nil
		}
		left--
		return true, emit(row)
	}
	var covered connector.Extent
	if file.cutter != nil {
		covered, err = file.cutter.read(ctx, piece, use)
		if err == nil {
			err = rows.endPiece(ctx, piece)
		}
	} else {
		covered.To, err = readTexts(ctx, file.File, &s.options.Format, func(t text) error {
			rows.decoded = t.decoded && !s.verbatim
			if err := s.eachRow(s.newScanner(t, file), file, use); err != nil {
				return err
			}
			rows.endTable()
			return nil
		})
	}
	out.SetExtent(covered)
	return err
}

func (s *Reader) newScanner(in io.Reader, file *sourceFile) *scanner {
	rows := newScanner(in, &s.options)
	rows.trim = rows.trim || file.padded
	return rows
}

// eachRow calls use for each row of a file's table, after its header if the scanner is at the start.
func (s *Reader) eachRow(rows *scanner, file *sourceFile, use func(*scanner) (more bool, err error)) (err error) {
	atStart := rows.nextLine == 1
	for i := 0; atStart && i < file.skipLines && err == nil; i++ {
		err = rows.skipLine()
	}
	// In a file of one column, an empty line is how NULL is written, if that is "".
	keepEmpty := file.width == 1 && (s.options.Format.EmptyIsNull() || s.options.Hive)
	for header, more := atStart && s.options.Header, true; err == nil && more; {
		err = rows.next()
		switch {
		case err != nil:
		case rows.blank() && !s.options.KeepBlankLines &&
			(header || file.width != 1 || len(rows.fields[0].text) == 0 && !keepEmpty):
		case header:
			header = false
		default:
			more, err = use(rows)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
