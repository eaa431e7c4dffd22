package connector

import (
	"context"

	"github.com/waybill-sync/waybill/internal/record"
)

// An Incremental is a Source that can give only the rows past a position in one column.
type Incremental interface {
	// Location reads a startLocation as a value of the column.
	Location(text string) (record.Value, error)
	// Number spells a value of the column as FlinkX's counters do, or returns "".
	Number(v record.Value) string
	// Freeze returns the window from a position to the greatest value there is now.
	Freeze(ctx context.Context, from Position) (Window, error)
	// Confine limits Plan and Read to a window. seen has the hashes of the rows at its
	// start that earlier runs copied. Before the last row at its end is emitted, keep is
	// given the hashes of all the rows there.
	Confine(w Window, seen []uint64, keep func(context.Context, []uint64) error)
	// Unreachable says why new rows are unlikely to pass a position, in words that follow it, or returns "".
	Unreachable(ctx context.Context, position record.Value) string
	// Pending reports whether the window has any row.
	Pending(ctx context.Context) (bool, error)
}

// A Position is how far the runs of an incremental job have come.
type Position struct {
	// Started is false before the first run, which also copies the rows that have NULL.
	Started bool `json:"started"`
	// Value is NULL if no row has had one.
	Value record.Value `json:"value"`
	// Closed is set if no more rows with that very value are wanted.
	Closed bool `json:"closed"`
}

// A Window is the rows of one incremental run.
type Window struct {
	From Position `json:"from"`
	To   Position `json:"to"`
	// Moves is set if To's value is past From's.
	Moves bool `json:"moves"`
	// Repeat is set if an earlier run had these bounds. Only, unless it is nil, then has the hashes
	// of the rows at the end that had been copied after that run, and later ones are left out.
	Repeat bool     `json:"repeat,omitempty"`
	Only   []uint64 `json:"-"`
	// Review is set on a window of rows that have been copied. Of those at its end, it has only the ones seen.
	Review bool `json:"-"`
}
