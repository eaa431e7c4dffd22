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

// Conditions for laterInto, in which earlier is the run's own row. A run of the first release or of another tool has none.
const (
	sameWork  = "(runs.work IN ('', earlier.work) OR earlier.work = '')"
	otherWork = "(runs.work <> earlier.work OR earlier.work = '')"
)

// laterInto is firstLater among the runs that have any of a run's tables, or its work.
func (l *Ledger) laterInto(
	ctx context.Context, run *report.Document, condition string, fits func(*report.Document) bool,
) (*report.Document, error) {
	work, since := indexed(run.Work), run.LastActive().UnixMilli()
	return l.firstLater(ctx, run, fits,
		"EXISTS (SELECT 1 FROM runs earlier WHERE earlier.id = ? AND "+condition+") AND "+
			"id IN (SELECT other.run_id FROM run_tables own JOIN run_tables other ON other.name = own.name "+
			"WHERE own.run_id = ? AND other.at >= ? "+
			"UNION SELECT id FROM runs WHERE work = ? AND work <> '' AND updated_at >= ?) ORDER BY updated_at",
		run.RunID, run.RunID, since, work, since-clockSlack.Milliseconds())
}

// WrittenSince returns the brief of a later run, of any job, whose rows might be doubled or replaced by
// older ones if a run were repeated or repaired. It is nil if there is none.
func (l *Ledger) WrittenSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	later, err := l.Overtaker(ctx, run)
	if later != nil || err != nil || run.Verdict != report.Failure {
		return later, err
	}
	return l.laterInto(ctx, run, "true", func(later *report.Document) bool {
		return later.Wrote() && run.WouldDouble(later)
	})
}

// Overtaker returns the brief of a later run whose rows a run's commands might replace by older ones, or nil.
func (l *Ledger) Overtaker(ctx context.Context, run *report.Document) (*report.Document, error) {
	if !run.MayOverwrite() {
		return nil, nil
	}
	return l.laterInto(ctx, run, otherWork, func(later *report.Document) bool {
		return later.Wrote() && run.WouldUndo(later)
	})
}

// DeliveredSince returns the brief of the first later good copy of a run's job and rows, or nil.
func (l *Ledger) DeliveredSince(ctx context.Context, run *report.Document) (*report.Document, error) {
	return l.laterInto(ctx, run, sameWork+" AND runs.volume IS NOT NULL", func(later *report.Document) bool {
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
	return l.laterInto(ctx, run, sameWork+" AND runs.volume IS NULL AND runs.verdict = 'VERIFIED'", func(later *report.Document) bool {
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
// It changes whenever the subject is acknowledged, or a run is stored that names it, or has its work or one of its tables.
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
			"SELECT id, (SELECT max(updated_at) FROM runs other WHERE other.work = runs.work) FROM runs WHERE id" + among,
			"SELECT run_id, max((SELECT max(at) FROM run_tables other WHERE other.name = own.name)) " +
				"FROM run_tables own WHERE run_id" + among + " GROUP BY 1",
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
