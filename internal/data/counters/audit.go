package counters

import (
	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Compared returns the counts of a run that read rows only to compare them.
func Compared(rows int64) accumulator.Snapshot {
	var r Reporter
	r.Read(rows, 0)
	return r.Snapshot(accumulator.Tag{})
}

// Unchanged returns the counts of the rows that a mirror found as they should be. source is the fingerprint of all its rows.
func Unchanged(rows int64, source Sum) accumulator.Snapshot {
	var r Reporter
	r.Read(rows, 0)
	r.Filtered(rows)
	r.Written(0, 0, &source.Fingerprint)
	return r.Snapshot(accumulator.Tag{})
}

// Repaired returns the counts of a repair that wrote some rows and gave others up.
func Repaired(written, refused int64) accumulator.Snapshot {
	var r Reporter
	r.Read(written+refused, 0)
	r.Written(written, 0, new(accumulator.Fingerprint))
	if refused > 0 {
		r.DirtyRows(record.CauseOther, refused, 0)
	}
	return r.Snapshot(accumulator.Tag{})
}
