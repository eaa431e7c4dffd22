package connector

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Slice is some of a target's rows. The zero value is all.
type Slice struct {
	// Where is an SQL condition. Borrowed says that it was written for the source, and
	// so may name only columns that the job writes.
	Where    string
	Borrowed bool
	// Outside picks the rows for which Where is false or NULL instead.
	Outside bool
	// Constants, if set, has for each column the value that it must have, or NULL for any.
	Constants []record.Value
	// Own picks the files of the run that the target was opened for.
	Own bool
}

// A Searcher is a Source that can find rows by their values.
type Searcher interface {
	// Search returns splits that have, once each, at least the rows with some values in some
	// columns. It returns nil if those columns or values cannot be searched by.
	Search(columns []int, values record.Rows) []Split
}

// An Editor is a Tx that can change one row that is there. Its refusals are each a [*RowError].
type Editor interface {
	Delete(ctx context.Context, row StoredRow) error
	// Update gives some columns the values that they have in another row.
	Update(ctx context.Context, row StoredRow, columns []int, to []record.Value) error
}

// A StoredRow is one of so many copies in a slice of a target.
type StoredRow struct {
	Slice  Slice
	Values []record.Value
	Copies int64
}

// ErrIndistinct means that a row could not be told from others.
var ErrIndistinct error = &RowError{
	Row:   -1,
	Cause: record.CauseOther,
	Err: errors.New("no condition picks out just this row: it has changed, or differs from another only in case, " +
		"or in floats, JSON or the like"),
}
