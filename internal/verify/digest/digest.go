// Package digest has the servers at both ends hash their rows and add the hashes up in buckets, so that
// a comparison need fetch only the buckets that differ.
//
// It never reports a difference. Whatever it cannot show to be equal is fetched, and judged row by row.
package digest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Comparison is of the rows of some sources, as they would be cast, with those of one target.
type Comparison struct {
	Sources []connector.Source
	Target  connector.Source
	Casts   record.CastOptions
	// Omit marks the columns that are not compared, and Key is nil if rows have none.
	Omit []bool
	Key  []int
	// Rows is a guess of how many the sources have.
	Rows     int64
	Channels int
}

// A Result says which buckets are the same at both ends.
type Result struct {
	// Source and Target are the sums over all buckets.
	Source, Target uint64
	// Matched counts the rows that each end has in the buckets that are the same. Left counts both ends' others.
	Matched, Left int64
	// Fetched has the columns that were fetched for every row.
	Fetched []int

	plans     [2]connector.DigestPlan
	differing []int
}

// A Side is one end of a comparison.
type Side int

// The sides.
const (
	Source Side = iota
	Target
)

// A bucket has the sum of its rows' hashes.
type bucket struct {
	rows int64
	sum  uint64
	// doubted is set if a fetched value was not read or cast exactly.
	doubted bool
}

// A tally is the buckets of one side.
type tally struct {
	mu      sync.Mutex
	buckets []bucket
}

func (c *Comparison) sides() []connector.Source { return append(slices.Clone(c.Sources), c.Target) }

// Run has both sides hash their rows at the same time, or fails with [connector.ErrNoDigest].
func (c *Comparison) Run(ctx context.Context) (*Result, error) {
	spellable, err := c.spellable(ctx)
	if err != nil {
		return nil, err
	}
	plan := c.plan(spellable)
	if plan == nil {
		return nil, connector.ErrNoDigest
	}
	r := &Result{Fetched: plan.Fetched, plans: [2]connector.DigestPlan{*plan, *plan}}
	r.plans[Source].Doubt, r.plans[Target].Doubt = "source", "target"
	var tallies [2]tally
	group, ctx := panics.GroupWithContext(ctx)
	for side, ends := range [][]connector.Source{Source: c.Sources, Target: {c.Target}} {
		tallies[side].buckets = make([]bucket, plan.Buckets)
		group.Go(func() error { return c.sum(ctx, Side(side), ends, &r.plans[side], &tallies[side]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.compare(tallies[Source].buckets, tallies[Target].buckets)
	return r, nil
}

// spellable marks the columns that every server can spell.
func (c *Comparison) spellable(ctx context.Context) ([]bool, error) {
	all := slices.Repeat([]bool{true}, len(c.Target.Columns()))
	for _, side := range c.sides() {
		digester, ok := side.(connector.Digester)
		if !ok {
			return nil, connector.ErrNoDigest
		}
		own, err := digester.Spellable(ctx)
		if err != nil {
			return nil, err
		}
		for i := range all {
			all[i] = all[i] && own[i]
		}
	}
	return all, nil
}

func (c *Comparison) sum(ctx context.Context, side Side, ends []connector.Source, plan *connector.DigestPlan, into *tally) error {
	for _, end := range ends {
		digester := end.(connector.Digester)
		splits, err := digester.DigestSplits(ctx, c.Channels)
		if err == nil {
			err = panics.Each(ctx, c.Channels, splits, func(ctx context.Context, split connector.Split) error {
				out := c.newReader(side, end, plan, into).emitter()
				if err := digester.Digest(ctx, plan, split, out); err != nil {
					return err
				}
				return out.Flush()
			})
		}
		if err != nil {
			return fmt.Errorf("hashing %s: %w", end.Name(), err)
		}
		_ = end.Close() // so that the next is planned in a snapshot of its own
	}
	return nil
}

func (r *Result) compare(source, target []bucket) {
	for i := range source {
		r.Source = (r.Source + source[i].sum) % connector.DigestModulus
		r.Target = (r.Target + target[i].sum) % connector.DigestModulus
		if source[i] == target[i] && !source[i].doubted {
			r.Matched += source[i].rows
			continue
		}
		r.differing = append(r.differing, i)
		r.Left += source[i].rows + target[i].rows
	}
}

// Splits returns those that have the rows of one end which are in the buckets that differ.
func (r *Result) Splits(ctx context.Context, side Side, end connector.Source, channels int) ([]connector.Split, error) {
	if r.differing == nil {
		return nil, nil
	}
	plan, digester := &r.plans[side], end.(connector.Digester)
	if plan.Width != 0 { // finding them takes no hashing
		channels = 1
	}
	splits, err := digester.DigestSplits(ctx, channels)
	for i := range splits {
		splits[i] = digester.Within(plan, splits[i], r.differing)
	}
	return splits, err
}
