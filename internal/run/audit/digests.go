package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify/diff"
	"github.com/waybill-sync/waybill/internal/verify/digest"
)

// A Method is how a comparison gets to know the rows.
type Method string

// The methods. The zero value is Rows.
const (
	// Rows fetches every row.
	Rows Method = "rows"
	// Digests has the servers hash the rows if they can, and fetches only the buckets that differ.
	Digests Method = "digests"
	// Auto is Digests for a large table on a far server, and Rows otherwise, as hashing takes a server longer than sending.
	Auto Method = "auto"
)

// matchDigests returns nil if every row is to be fetched. It fails only if ctx ends.
func (a *Auditor) matchDigests(
	ctx context.Context, method Method, plan *diff.Comparison, from *sourceSide, to *targetSide,
) (*digest.Result, error) {
	c := &digest.Comparison{Target: to.contents, Casts: a.Job.Casts, Omit: plan.Omit, Key: plan.Key, Channels: a.Job.Channels}
	for _, route := range from.routes {
		c.Sources = append(c.Sources, route.Source)
	}
	if method != Digests && (method != Auto || !anyFar(ctx, append(c.Sources, c.Target))) {
		return nil, nil
	}
	c.Rows = connector.EstimateRows(ctx, c.Sources...)
	if method == Auto && !worthHashing(c.Rows, connector.EstimateRows(ctx, c.Target)) {
		return nil, nil
	}
	result, err := a.runDigests(ctx, c, plan)
	if err == nil {
		return result, nil
	}
	if ctx.Err() == nil && (method == Digests || !errors.Is(err, connector.ErrNoDigest)) {
		a.Log.Info(fmt.Sprintf("fetching every row of %s, because %v", to.name, err))
	}
	return nil, context.Cause(ctx)
}

// runDigests fails if they cannot be had, or would spare few rows.
func (a *Auditor) runDigests(ctx context.Context, c *digest.Comparison, plan *diff.Comparison) (*digest.Result, error) {
	// In these cases what a row means depends on other rows, which may be in a bucket that is not fetched.
	if len(a.Job.Transformers) > 0 || plan.Winner != diff.All || plan.Scope == diff.Shared {
		return nil, connector.ErrNoDigest
	}
	result, err := c.Run(ctx)
	if err == nil && result.Left > 2*result.Matched {
		return nil, errors.New("most of the servers' digests differ")
	}
	return result, err
}

func anyFar(ctx context.Context, ends []connector.Source) bool {
	return slices.ContainsFunc(ends, func(end connector.Source) bool {
		pool, ok := end.(connector.Pool)
		return ok && pool.Far(ctx)
	})
}

// fewRows are soon fetched, even from a far server.
const fewRows = 20_000

// worthHashing is false of a table that is soon fetched, and of ends so unlike in size that all buckets would differ.
func worthHashing(source, target int64) bool {
	const leeway = 5
	return source >= fewRows && source <= leeway*target && target <= leeway*source
}

// splitsToScan leaves out the rows that any digests have matched.
func splitsToScan(
	ctx context.Context, end connector.Source, options connector.PlanOptions, digests *digest.Result, side digest.Side,
) ([]connector.Split, error) {
	if digests == nil {
		return end.Plan(ctx, options)
	}
	return digests.Splits(ctx, side, end, options.Channels)
}

// matched returns how many rows of each end were shown to be the same without being fetched.
func (c *comparison) matched() int64 {
	if c.digests == nil {
		return 0
	}
	return c.digests.Matched
}

// reportDigests returns nil if every row was fetched.
func (c *comparison) reportDigests() *report.Digests {
	if c.digests == nil {
		return nil
	}
	d := &report.Digests{Source: fmt.Sprintf("%016x", c.digests.Source), Target: fmt.Sprintf("%016x", c.digests.Target)}
	for _, column := range c.digests.Fetched {
		d.FetchedColumns = append(d.FetchedColumns, c.Columns[column].Name)
	}
	return d
}
