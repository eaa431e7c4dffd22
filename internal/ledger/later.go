package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// clockSlack allows for a machine whose clock is ahead of this one's.
const clockSlack = 10 * time.Minute

// errFound ends a scan early.
var errFound = errors.New("found")

// firstLater returns the brief of the first run that some clauses pick, that was at work after another, and that fits.
func (l *Ledger) firstLater(
	ctx context.Context, run *report.Document, fits func(*report.Document) bool, clauses string, args ...any,
) (first *report.Document, _ error) {
	err := l.eachRun(ctx, func(other *report.Document, _ int) error {
		if other.RunID == run.RunID || !other.LastActive().After(run.LastActive()) || !fits(other) {
			return nil
		}
		first = other.Brief()
		return errFound
	}, clauses, args...)
	if errors.Is(err, errFound) {
		return first, nil
	}
	return nil, l.wrap(err)
}

// Conditions for laterInto. Each takes the run's work, which a run of the first release or of another tool lacks.
const (
	sameWork  = "(work IN ('', ?) OR ? = '')"
	otherWork = "(work <> ? OR ? = '')"
)

// laterInto is firstLater among the runs into the same target.
func (l *Ledger) laterInto(
	ctx context.Context, run *report.Document, condition string, fits func(*report.Document) bool,
) (*report.Document, error) {
	if run.Target == "" { // its job could not be read
		return nil, nil
	}
	work := indexed(run.Work)
	return l.firstLater(ctx, run, fits, condition+" AND target = ? AND updated_at >= ? ORDER BY updated_at",
		work, work, indexed(run.Target), run.StartedAt.Add(-clockSlack).UnixMilli())
}

// WrittenSince returns the brief of a later run, of any job, whose rows would be doubled or replaced by
// older ones if a run were repeated or repaired. It is nil if there is none.
func (l *Ledger) WrittenSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	later, err := l.Overtaker(ctx, run)
	if later != nil || err != nil || run.Verdict != report.Failure {
		return later, err
	}
	return l.laterInto(ctx, run, sameWork, func(later *report.Document) bool {
		return later.Wrote() && run.WouldDouble(later)
	})
}

// Overtaker returns the brief of a later run whose rows a run's job would replace by older ones, or nil.
func (l *Ledger) Overtaker(ctx context.Context, run *report.Document) (*report.Document, error) {
	if v := run.Invocation; v == nil || !v.Empties && !v.Overwrites {
		return nil, nil
	}
	return l.laterInto(ctx, run, otherWork, func(later *report.Document) bool {
		return later.Wrote() && run.WouldUndo(later)
	})
}

// DeliveredSince returns the brief of the first later good copy of a run's job and rows, or nil.
func (l *Ledger) DeliveredSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	return l.laterInto(ctx, run, sameWork+" AND volume IS NOT NULL", func(later *report.Document) bool {
		return later.Of() == run.Of() && run.MayShareWork(later)
	})
}

// VerifiedSince returns the brief of a later check of a run's job, rows and schedule time that found no difference, or nil.
func (l *Ledger) VerifiedSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	if run.Work == "" {
		return nil, nil
	}
	// A copy that was under way has more to do than to write its rows, unless a repair has taken its place.
	unfinished := run.Copies() && run.Verdict == report.Failure && run.NumSplits > 0
	return l.laterInto(ctx, run, sameWork+" AND volume IS NULL AND verdict = 'VERIFIED'", func(later *report.Document) bool {
		sameSlot := later.Of() == run.Of() && later.ScheduleTime == run.ScheduleTime
		return later.Work == run.Work && sameSlot && later.FoundNoDifference() && (later.Kind == report.Repair || !unfinished)
	})
}

// Successor returns the brief of the first run that fits and whose command named a run with --after, or nil.
func (l *Ledger) Successor(ctx context.Context, run *report.Document, fits func(*report.Document) bool) (*report.Document, error) {
	return l.firstLater(ctx, run, func(later *report.Document) bool { return later.TaskID == run.TaskID && fits(later) },
		"after_run = ? ORDER BY started_at", run.RunID)
}

// Stamps returns a text for each of some subjects of acknowledgements, which are mostly the ids of runs.
// It changes whenever the subject is acknowledged, or a run is stored that names it or has its target.
func (l *Ledger) Stamps(ctx context.Context, subjects []string) (map[string]string, error) {
	const subjectsAtOnce = 200
	type part struct {
		subject string
		number  int64
	}
	stamps := map[string]string{}
	for batch := range slices.Chunk(subjects, subjectsAtOnce) {
		args := make([]any, len(batch))
		for i, subject := range batch {
			args[i] = subject
		}
		among := " IN (" + repeated("?", len(batch)) + ")"
		for i, query := range []string{
			"SELECT id, (SELECT max(updated_at) FROM runs other WHERE other.target = runs.target) FROM runs WHERE id" + among,
			"SELECT after_run, max(updated_at) FROM runs WHERE after_run" + among + " GROUP BY 1",
			"SELECT subject, count(*) FROM acknowledgements WHERE subject" + among + " GROUP BY 1",
		} {
			parts, err := collect(ctx, l.session, func(p *part) []any { return []any{&p.subject, &p.number} }, query, args...)
			if err != nil {
				return nil, l.wrap(err)
			}
			for _, p := range parts {
				stamps[p.subject] += fmt.Sprintf("%d:%d ", i, p.number)
			}
		}
	}
	return stamps, nil
}
