package connector

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// An Incremental is a Source that can give only the rows past a position in one column.
type Incremental interface {
	// Location reads a startLocation as a value of the column.
	Location(text string) (record.Value, error)
	// Number spells a value of the column as FlinkX's counters do, or returns "".
	Number(v record.Value) string
	// Freeze returns the window from a position to the greatest value there is now.
	Freeze(ctx context.Context, from Position) (Window, error)
	// Restrict limits Plan and Read to a window. seen has the hashes of the rows at its start that earlier
	// runs copied. Before the last row at either bound is emitted, keep is given the hashes of some rows there.
	Restrict(w Window, seen []uint64, keep func(ctx context.Context, set TieSet, hashes []uint64) error)
	// Unreachable says why new rows are unlikely to pass a position, in words that follow it, or returns "".
	Unreachable(ctx context.Context, position record.Value) string
	// Pending reports whether the window has any row.
	Pending(ctx context.Context) (bool, error)
}

// A Subscriber is an Incremental whose positions are places in a log of changes. Its Freeze is given only
// positions that the ledger has stored, so its server may then let go of the log before them.
type Subscriber interface {
	Incremental
	// Subscribe has the server keep the changes from the job's start, or else from now, and returns that position.
	Subscribe(ctx context.Context) (Position, error)
	// Spell returns a position's value as people know it.
	Spell(v record.Value) string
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
	// Repeat is set if an earlier run had these bounds. AtStart and AtEnd then say whose the rows at them are.
	Repeat         bool     `json:"repeat,omitempty"`
	AtStart, AtEnd TieClaim `json:"-"`
	// Review is set on a window of rows that have been copied. Of those at its end, it has only the ones seen.
	Review bool `json:"-"`
}

// A TieSet names some of the rows that have the very value of a bound.
type TieSet uint8

// The sets.
const (
	// TakenAtStart are those that the window's run emitted at its start.
	TakenAtStart TieSet = iota
	// CopiedAtEnd are all those that have then been copied at its end.
	CopiedAtEnd
)

// A TieClaim has the hashes of the rows at a bound that a night has copied, and of those that other
// nights have. While all of its own are there, a repeat reads only those. Otherwise, or if Own
// is nil, it cannot tell a row that has changed from a new one, and reads all but the others'.
type TieClaim struct{ Own, Others []uint64 }
