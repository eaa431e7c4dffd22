package attempt

import (
	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// gain returns what committing adds to the attempt's accumulators, and spools the rows accepted.
func (a *attempt) gain(placed *placement) (accumulator.Snapshot, error) {
	c, width := a.chunk, len(a.route.Columns)
	var sent accumulator.Fingerprint
	var bytes int64
	altered, unforeseen := make([]int64, width), make([]int64, width)
	alterations := c.altered
	for _, accepted := range placed.accepted {
		rows := c.rows.Rows(accepted.lo, accepted.hi)
		for row, hash := range c.hashes[accepted.lo:accepted.hi] {
			sent.Add(hash.Hi, hash.Lo)
			if a.spool != nil {
				a.spool.Add(hash.Hi, hash.Lo, rows, row)
			}
		}
		if rows.Len() > 0 && a.route.Key != nil {
			a.receipt.Sample = rows.Pick(rows.Len()-1, a.route.Key)
			a.receipt.NullKey = a.receipt.NullKey || (a.route.Overwrites || a.route.Ignores) && hasNull(rows, a.route.Key)
		}
		bytes += rows.DataBytes()
		for ; len(alterations) > 0 && int(alterations[0].row) < accepted.hi; alterations = alterations[1:] {
			value := alterations[0]
			if int(value.row) >= accepted.lo && value.certain {
				altered[value.column]++
			}
			if int(value.row) >= accepted.lo && value.unforeseen {
				unforeseen[value.column]++
			}
		}
	}
	var gain counters.Reporter
	gain.Written(placed.written, bytes, &sent)
	gain.Filtered(placed.skipped)
	for i := range a.route.Columns {
		gain.Column(a.route.Columns[i].Name, altered[i], unforeseen[i])
	}
	err := a.addTotals(&gain.Registry, placed.accepted)
	return gain.Snapshot(a.tag), err
}

func (a *attempt) addTotals(to *accumulator.Registry, accepted []span) error {
	parts := make([]record.Rows, len(accepted))
	for i, rows := range accepted {
		parts[i] = a.chunk.totalled.Rows(rows.lo, rows.hi)
	}
	for i := range a.route.Totals {
		total := &a.route.Totals[i]
		value, err := total.Over(i, parts)
		if err == nil {
			_, err = accumulator.Register(to, accumulator.User, total.Name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasNull(rows record.Rows, columns []int) bool {
	for row := range rows.Len() {
		values := rows.Row(row)
		for _, column := range columns {
			if values.Kind(column) == record.Null {
				return true
			}
		}
	}
	return false
}
