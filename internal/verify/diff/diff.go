// Package diff finds the rows in which two sides differ, in bounded memory and whatever
// their order, by hashes of the canonical form. So no collation matters.
//
// A first reading spills the key and the hash of every row to disk, and adds the hashes up
// in buckets chosen by the key. Only the buckets that differ are looked into. Their rows are
// then read again, and a key is reported only if both readings agree on it.
package diff

import (
	"context"
	"errors"
	"time"

	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Side gives rows in the comparison's columns.
type Side interface {
	// Scan returns parts that have every row once, as it is now.
	Scan(ctx context.Context) ([]Part, error)
	// Search returns parts with at least the rows that have some values of the key, or nil if it cannot.
	Search(ctx context.Context, key []int, values record.Rows) ([]Part, error)
}

// A Part shows its rows to see. unfit, if set, is why they could not be written.
type Part func(ctx context.Context, see func(rows record.Rows, unfit string) error) error

// A Winner is which of the source's rows with one key the target should have.
type Winner uint8

// The winners.
const (
	All Winner = iota
	First
	Last
)

// A Scope is how many of the target's rows should have come from the source.
type Scope uint8

// The scopes.
const (
	// Whole is all of them.
	Whole Scope = iota
	// Keys is those whose key the source has.
	Keys
	// Shared is Keys, but that one row may have come from elsewhere too.
	Shared
)

// A Comparison says what to compare, and how.
type Comparison struct {
	Source, Target Side
	Columns        []record.Column
	// Omit marks the columns that are not compared.
	Omit []bool
	// Key is nil to compare whole rows.
	Key    []int
	Winner Winner
	Scope  Scope
	// Hides is set if the target may not show all its rows.
	Hides bool
	// Channels is how many parts of each side are read at a time.
	Channels int
	// Pause is the time between the two readings.
	Pause time.Duration
	// Excused reports, after the first reading, whether unfit rows may be absent.
	Excused func() bool
	// Alike, if set, accepts two values of a column that are not the same.
	Alike func(column int, source, target record.Value) bool
	// Progress, if set, is told of the source's rows as they are first read.
	Progress func(rows int)
}

// A Kind is how a row differs.
type Kind string

// The kinds.
const (
	Missing Kind = "missing"
	Extra   Kind = "extra"
	Changed Kind = "changed"
)

// Kinds has them all.
var Kinds = []Kind{Missing, Extra, Changed}

// A Difference is one row.
type Difference struct {
	Kind Kind
	// Source is nil for an extra row, and Target for a missing one.
	Source, Target []record.Value
	// Columns are those in which a changed row differs.
	Columns []int
	// Copies is how many rows just like Target there are, less those of earlier differences.
	Copies int64
	// Unfit, if set, is why Source cannot be written.
	Unfit string
}

// Counts are of rows, unless they say otherwise.
type Counts struct {
	Source, Target          counters.Sum
	Missing, Extra, Changed int64
	// Others are outside the scope. Doubtful would be extra if it were not Shared, or missing if the target hid none.
	Others, Doubtful int64
	// Unsettled counts the keys that differed in both readings, but not in the same way.
	Unsettled int64
}

// Differences returns how many there are.
func (c *Counts) Differences() int64 { return c.Missing + c.Extra + c.Changed }

// A Result keeps the differences on disk until it is closed.
type Result struct {
	Counts
	*Comparison
	first, second *reading
	excused       bool
	// suspect marks the buckets in which the first reading has a key that differs.
	suspect *bucketSet
	// sorted has every finding, unless there were too many.
	sorted []finding
	// rare has those of each kind of which there are few.
	rare    map[Kind][]finding
	hashers []*record.Hasher
}

// Run compares the two sides. One that could not be read to its end is an error, never a result.
func (c *Comparison) Run(ctx context.Context) (*Result, error) {
	r := &Result{Comparison: c}
	if err := r.compare(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close frees the result's files.
func (r *Result) Close() error { return errors.Join(r.first.close(), r.second.close()) }

func (r *Result) compare(ctx context.Context) (err error) {
	parts, err := r.bothSides(func(side Side) ([]Part, error) { return side.Scan(ctx) })
	if err != nil {
		return err
	}
	r.first, err = r.read(ctx, parts, nil)
	if err != nil {
		return err
	}
	r.excused = r.Excused()
	r.Counts.Source, r.Counts.Target = r.first.sums[source], r.first.sums[target]
	keys, err := r.findSuspects(ctx)
	if err != nil || r.suspect == nil {
		return err
	}
	select {
	case <-time.After(r.Pause):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// A search may miss rows, as when a cast changes their keys. So it is believed only if it finds what the scan did.
	if keys != nil {
		agreed, err := r.readAgain(ctx, func(side Side) ([]Part, error) {
			if parts, err := side.Search(ctx, r.Key, keys.Rows(0, keys.Len())); parts != nil || err != nil {
				return parts, err
			}
			return side.Scan(ctx)
		})
		if agreed || err != nil {
			return err
		}
	}
	_, err = r.readAgain(ctx, func(side Side) ([]Part, error) { return side.Scan(ctx) })
	return err
}

func (r *Result) bothSides(partsOf func(Side) ([]Part, error)) (parts [2][]Part, err error) {
	parts[source], err = partsOf(r.Comparison.Source)
	if err == nil {
		parts[target], err = partsOf(r.Comparison.Target)
	}
	return parts, err
}

func (r *Result) readAgain(ctx context.Context, partsOf func(Side) ([]Part, error)) (agreed bool, err error) {
	parts, err := r.bothSides(partsOf)
	err = errors.Join(err, r.second.close())
	if err != nil {
		return false, err
	}
	r.second, err = r.read(ctx, parts, r.suspect)
	if err != nil {
		return false, err
	}
	return r.count(ctx)
}
