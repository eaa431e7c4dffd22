package digest

import (
	"crypto/rand"
	"math"
	"math/big"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// plan returns nil if the servers can hash no column, or not all of the key.
func (c *Comparison) plan(spellable []bool) *connector.DigestPlan {
	p := &connector.DigestPlan{Salt: rand.Text()[:12], Buckets: bucketsFor(c.Rows)}
	for i := range c.Target.Columns() {
		column, alike := c.pair(i)
		switch {
		case c.Omit[i]:
		case alike && spellable[i]:
			p.Hashed = append(p.Hashed, column)
			if slices.Contains(c.Key, i) {
				p.Key = append(p.Key, column)
			}
		default:
			p.Fetched = append(p.Fetched, i)
		}
	}
	// A row that changes must stay in its bucket, or a difference could hide by moving.
	if p.Hashed == nil || len(p.Key) != len(c.Key) {
		return nil
	}
	if len(c.Key) == 1 && c.isInteger(c.Key[0]) {
		p.Width = (c.Rows+c.Rows/4)/int64(p.Buckets) + 1 // with room for gaps, and for an estimate that is low
	}
	return p
}

func (c *Comparison) isInteger(column int) bool {
	return !slices.ContainsFunc(c.sides(), func(side connector.Source) bool { return side.Columns()[column].Type.Kind != record.Int })
}

// bucketsFor weighs the bytes of the buckets' sums against those of the rows that a few differences bring.
// It is a prime, so that keys with an even step still reach every bucket.
func bucketsFor(rows int64) int {
	const weight, fewest, most = 50, 31, 65_521
	buckets := min(max(int64(math.Sqrt(weight*float64(rows))), fewest), most)
	for !big.NewInt(buckets).ProbablyPrime(0) {
		buckets++
	}
	return int(buckets)
}

// pair reports whether a column of every source is spelled as the target's is.
func (c *Comparison) pair(index int) (_ connector.HashedColumn, alike bool) {
	to := &c.Target.Columns()[index].Type
	column := connector.HashedColumn{Index: index}
	for _, source := range c.Sources {
		from := &source.Columns()[index].Type
		if !spelledAlike(from, to) {
			return column, false
		}
		sameScale := from.Precision > 0 && to.Precision > 0 && from.Scale == to.Scale
		column.Trimmed = column.Trimmed || isExactNumber(to) && !sameScale || to.Kind == record.Text && to.Has(record.Padded)
	}
	return column, true
}

// spelledAlike reports whether a value that is spelled as one that the target holds is cast to just that, unaltered.
func spelledAlike(from, to *record.Type) bool {
	isText := func(t *record.Type) bool { return t.Kind == record.Text || t.Kind == record.UUID }
	switch {
	case !record.Predictable(from, to):
		return false
	case isText(from) && isText(to):
		return from.Has(record.Padded) == to.Has(record.Padded)
	case to.Kind == record.Array:
		return record.SameNative(from, to)
	}
	return from.Kind == to.Kind || isExactNumber(from) && isExactNumber(to)
}

func isExactNumber(t *record.Type) bool {
	return t.Kind == record.Bool || t.Kind == record.Int || t.Kind == record.Decimal
}
