// Package format is the contract of a way to keep rows in files. The packages under it
// are the formats. None of them knows which store a file is in, or how it is published.
package format

import (
	"context"
	"io"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Reader gives the rows of some files, which it knows by their places in a list, the same columns.
type Reader interface {
	// Columns is empty if there are no rows to judge by.
	Columns() []record.Column
	// EstimateRows returns 0 if it cannot tell.
	EstimateRows() int64
	// Cut has a file read in at most so many pieces, and returns how many. Given that
	// number, it cuts the same file in the same places. A file that was not cut is one piece.
	Cut(ctx context.Context, file, pieces int) int
	// Read may be called for several pieces at a time. A file that is cut short or damaged is an error.
	// It tells the emitter what extent it has covered.
	Read(ctx context.Context, file, piece int, out *connector.Emitter) error
	// Measure says what a file held when it was opened, whatever its pieces are.
	Measure(file int) Measure
}

// A Measure is what the pieces of a file must add up to.
type Measure struct {
	// Length is in the unit of the reader's extents.
	Length int64
	// Unit names that unit, such as "byte".
	Unit string
	// Rows is valid if Counted is set. It comes from a footer, or from an earlier pass over the file.
	Rows    int64
	Counted bool
}

// A Writer makes files of some columns.
type Writer interface {
	// Columns are what the files can hold.
	Columns() []record.Column
	// Style spells the settings that decide how values are stored.
	Style() string
	// Start begins a file.
	Start(out io.Writer) Encoder
	// NewCheck returns a check that belongs to one goroutine.
	NewCheck() Check
	// ReadBack reads some of the columns of such files, as they were written.
	ReadBack(ctx context.Context, files []store.File, columns []int) (Reader, error)
}

// A Check returns the [*connector.RowError] with which an encoder would refuse some rows, or nil.
type Check func(rows record.Rows) error

// A Continuer is a Writer whose files are still valid with more rows after their end.
type Continuer interface {
	Continue(out io.Writer) Encoder
}

// A TypedWriter is a Writer whose files record their columns' types.
type TypedWriter interface {
	// Retyped returns the names of the columns that an old file has in another kind than the new ones will.
	Retyped(ctx context.Context, old store.File) ([]string, error)
}

// An Encoder writes one file.
type Encoder interface {
	// Write adds all of the rows or, with a [*connector.RowError], none.
	Write(rows record.Rows) error
	// Held is about how many bytes it has yet to write.
	Held() int64
	// Close ends the file, and leaves what it was written to open.
	Close() error
}
