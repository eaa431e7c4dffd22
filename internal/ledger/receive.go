package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Details are what is known of a run besides its document.
type Details struct {
	Attempts []report.Attempt `json:"attempts,omitzero"`
	// Dirty, if not nil, takes the place of the run's dirty rows.
	Dirty []report.DirtyRow `json:"dirtyRows,omitempty"`
}

// Receive stores a run that was made elsewhere, unless the ledger has the same report or a later one.
// It returns the id under which the report is kept, and whether it was new. ReportTo and Attempts are
// the only other parts of the entry that it takes.
func (l *Ledger) Receive(ctx context.Context, entry Entry) (id string, fresh bool, err error) {
	run := *entry.Run
	entry.Run, id = &run, run.RunID
	lock := id
	if run.Origin.Flink() && run.AppID != "" {
		lock = "app " + run.AppID
	}
	err = l.transact(ctx, lock, func(tx session) error {
		var stored report.Document
		known, err := found(tx.row(ctx, "SELECT document FROM runs WHERE id = ?", id).Scan(jsonOf(&stored)))
		if err != nil || known && !run.Follows(&stored) {
			return err
		}
		switch {
		case run.Origin == report.Bare:
			entry.Run, fresh, err = yield(ctx, tx, &run)
			id = entry.Run.RunID
		case run.Origin == report.Collected && run.AppID != "":
			run.OwnReport = cmp.Or(run.OwnReport, stored.OwnReport)
			fresh, err = true, absorb(ctx, tx, &run)
		default:
			fresh = true
		}
		if err != nil || !fresh {
			return err
		}
		// The rows that an earlier process sent may have been written since. The new one sends its own.
		if stored.Origin != "" && run.Resumes > stored.Resumes {
			if err := deleteDirty(ctx, tx, id); err != nil {
				return err
			}
		}
		return putRun(ctx, tx, &entry, []byte("{}"), "")
	})
	return id, fresh, err
}

// yield returns what to store for a job's own report: the run that was collected from the cluster, if there is one.
func yield(ctx context.Context, tx session, own *report.Document) (_ *report.Document, fresh bool, _ error) {
	const lateness = time.Hour // after which the site is taken to use an appId more than once
	collected, err := collect(ctx, tx, itsJSON[report.Document],
		"SELECT document FROM runs WHERE app_id = ? AND origin = ? AND updated_at >= ? ORDER BY started_at, rowid",
		own.AppID, string(report.Collected), time.Now().Add(-lateness).UnixMilli())
	collected = slices.DeleteFunc(collected, func(d report.Document) bool { return !d.MayHaveSent(own) })
	if i := slices.IndexFunc(collected, func(d report.Document) bool {
		return d.OwnReport != nil && *d.OwnReport == own.Claim()
	}); i >= 0 {
		return &collected[i], false, nil
	}
	sender := likeliest(slices.DeleteFunc(collected, func(d report.Document) bool { return d.OwnReport != nil }), own.Claim())
	if sender == nil {
		return own, true, err
	}
	sender.Absorb(own)
	return sender, true, nil
}

// absorb has a collected run take the place of the one report that its job sent.
func absorb(ctx context.Context, tx session, collected *report.Document) error {
	reports, err := collect(ctx, tx, itsJSON[report.Document],
		"SELECT document FROM runs WHERE app_id = ? AND origin = ? AND started_at >= ? ORDER BY started_at, rowid",
		collected.AppID, string(report.Bare),
		min(collected.StartedAt.UnixMilli(), time.Now().UnixMilli())-clockSlack.Milliseconds())
	own := likeliest(slices.DeleteFunc(reports, func(d report.Document) bool {
		return !collected.MayHaveSent(&d)
	}), collected.Claim())
	if own == nil || collected.OwnReport != nil {
		return err
	}
	collected.Absorb(own)
	return deleteRun(ctx, tx, own.RunID)
}

// likeliest picks among the jobs of a session cluster, which share an appId: one with the same counts, else the last.
func likeliest(runs []report.Document, counts report.Claim) *report.Document {
	if i := slices.IndexFunc(runs, func(d report.Document) bool { return d.Claim() == counts }); i >= 0 {
		return &runs[i]
	}
	if len(runs) == 0 {
		return nil
	}
	return &runs[len(runs)-1]
}

// ReceiveDetails adds to a run that was made elsewhere. It leaves alone one that wrote to this ledger itself.
func (l *Ledger) ReceiveDetails(ctx context.Context, id string, details *Details) (known bool, err error) {
	err = l.transact(ctx, id, func(tx session) (err error) {
		var origin string
		known, err = found(tx.row(ctx, "SELECT origin FROM runs WHERE id = ?", id).Scan(&origin))
		if err != nil || origin == "" {
			return err
		}
		if err := receiveAttempts(ctx, tx, id, details.Attempts); err != nil || details.Dirty == nil {
			return err
		}
		if err := deleteDirty(ctx, tx, id); err != nil {
			return err
		}
		return insertDirty(ctx, tx, id, 0, 0, details.Dirty)
	})
	return known, err
}
