package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// ErrUnshared means that a worker has another ledger than the leader.
var ErrUnshared = errors.New("the run is not in its ledger; give all workers the same --ledger")

// ErrNoLeader stops an attempt that nobody waits for.
var ErrNoLeader = errors.New("the run has had no leader for " + leaderlessAfter.String())

// leaderlessAfter allows for clocks that differ.
const leaderlessAfter = 4 * LostAfter

// CheckAttempt fails with [connector.ErrFenced] if an attempt has been given up, or its run has ended or has another leader.
func (l *Ledger) CheckAttempt(ctx context.Context, run *report.Document, attempt accumulator.Tag) error {
	return l.wrap(checkAttempt(ctx, l.session, run, attempt))
}

func checkAttempt(ctx context.Context, s session, run *report.Document, attempt accumulator.Tag) error {
	var resumes int
	var updatedAt int64
	var state report.State
	var stored report.Attempt
	known, err := found(s.row(ctx,
		"SELECT resumes, updated_at, state, coalesce((SELECT record FROM attempts WHERE run_id = runs.id AND split = ? "+
			"AND attempt = ?), '{}') FROM runs WHERE id = ?",
		attempt.Split, attempt.Attempt, run.RunID).Scan(&resumes, &updatedAt, &state, jsonOf(&stored)))
	switch {
	case err != nil:
		return err
	case !known:
		return ErrUnshared
	case resumes > run.Resumes || state != report.Running || stored.State != "" && stored.State != report.Running:
		return fmt.Errorf("attempt %d has been given up: %w", attempt.Attempt, connector.ErrFenced)
	case time.Since(time.UnixMilli(updatedAt)) > leaderlessAfter:
		return ErrNoLeader
	}
	return nil
}

// SaveDirtyOf is [Ledger.SaveDirty] for an attempt that passes [Ledger.CheckAttempt].
func (l *Ledger) SaveDirtyOf(
	ctx context.Context, run *report.Document, attempt accumulator.Tag, seq int, rows []report.DirtyRow,
) error {
	return l.transact(ctx, run.RunID, func(tx session) error {
		if err := checkAttempt(ctx, tx, run, attempt); err != nil {
			return err
		}
		return replaceDirty(ctx, tx, run.RunID, attempt.Split, seq, rows)
	})
}

// SaveSpool keeps a piece of a split's spool, in place of any from its offset on.
func (l *Ledger) SaveSpool(ctx context.Context, run *report.Document, attempt accumulator.Tag, at int64, data []byte) error {
	return l.transact(ctx, run.RunID, func(tx session) error {
		err := checkAttempt(ctx, tx, run, attempt)
		if err == nil {
			err = tx.exec(ctx, "DELETE FROM spools WHERE run_id = ? AND split = ? AND start >= ?", run.RunID, attempt.Split, at)
		}
		if err != nil {
			return err
		}
		return tx.exec(ctx, "INSERT INTO spools VALUES (?, ?, ?, ?)", run.RunID, attempt.Split, at, data)
	})
}

// SpoolAt returns the piece that starts at an offset, or nil.
func (l *Ledger) SpoolAt(ctx context.Context, run string, split int, at int64) (data []byte, _ error) {
	_, err := found(l.row(ctx, "SELECT data FROM spools WHERE run_id = ? AND split = ? AND start = ?", run, split, at).
		Scan(&data))
	return data, l.wrap(err)
}

// DropSpool removes all of a run's.
func (l *Ledger) DropSpool(ctx context.Context, run string) error {
	_, err := l.change(ctx, "DELETE FROM spools WHERE run_id = ?", run)
	return err
}
