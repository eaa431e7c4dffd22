package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// ChangedDays returns the start of each day, in UTC, that has a run which was stored since some time.
func (l *Ledger) ChangedDays(ctx context.Context, since time.Time) (days []time.Time, _ error) {
	const day = 24 * time.Hour
	numbers, err := collect(ctx, l.session, itself[int64],
		fmt.Sprintf("SELECT DISTINCT due_at / %d FROM runs WHERE updated_at >= ?", day.Milliseconds()), since.UnixMilli())
	for _, n := range numbers {
		days = append(days, time.UnixMilli(n*day.Milliseconds()).UTC())
	}
	return days, l.wrap(err)
}

// RunsOf returns the briefs of a job's runs, the last that was due first.
func (l *Ledger) RunsOf(ctx context.Context, job report.Job, limit int) ([]*report.Document, error) {
	return l.briefsWhere(ctx, fmt.Sprint("task_id = ? AND sync = ? ORDER BY due_at DESC, rowid DESC LIMIT ", limit),
		job.TaskID, job.Sync)
}

// Volumes returns how many rows a job's last good copies read, of those that were due before some time. The oldest is first.
func (l *Ledger) Volumes(ctx context.Context, job report.Job, before time.Time, limit int) ([]int64, error) {
	volumes, err := collect(ctx, l.session, itself[int64],
		fmt.Sprint("SELECT volume FROM runs WHERE task_id = ? AND sync = ? AND due_at < ? AND volume IS NOT NULL ORDER "+
			"BY due_at DESC LIMIT ", limit),
		job.TaskID, job.Sync, before.UnixMilli())
	slices.Reverse(volumes)
	return volumes, l.wrap(err)
}

var likeEscapes = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// Jobs returns the jobs that have some text in their task's id or their name, in any case of ASCII.
func (l *Ledger) Jobs(ctx context.Context, part string, limit int) ([]report.Job, error) {
	pattern := "%" + likeEscapes.Replace(strings.Map(lowerASCII, part)) + "%"
	jobs, err := collect(ctx, l.session, func(j *report.Job) []any { return []any{&j.TaskID, &j.Sync} },
		fmt.Sprint("SELECT task_id, sync FROM jobs WHERE (lower(task_id) LIKE ? ESCAPE '!' OR lower(sync) LIKE ? ESCAPE "+
			"'!') AND task_id || sync <> '' ORDER BY 1, 2 LIMIT ", limit),
		pattern, pattern)
	return jobs, l.wrap(err)
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// Search returns the briefs of the newest runs of a task, and those whose own or application's id starts with some text.
func (l *Ledger) Search(ctx context.Context, text string, limit int) ([]*report.Document, error) {
	ofTask, taskErr := l.Briefs(ctx, Filter{TaskID: text, Limit: limit})
	ofApp, appErr := l.Briefs(ctx, Filter{AppID: text, Limit: limit})
	likeApp, likeErr := l.briefsWhere(ctx, fmt.Sprint("app_id > ? AND app_id < ? ORDER BY app_id DESC LIMIT ", limit),
		text, text+pastEveryPrefix)
	named, err := l.briefsWhere(ctx, fmt.Sprint(idStarts, limit), strings.ToLower(text), strings.ToLower(text)+pastEveryPrefix)
	all := slices.Concat(ofTask, ofApp, named)
	all = append(all, likeApp[:min(len(likeApp), max(limit-len(all), 0))]...)
	slices.SortFunc(all, func(a, b *report.Document) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), strings.Compare(a.RunID, b.RunID))
	})
	all = slices.CompactFunc(all, func(a, b *report.Document) bool { return a.RunID == b.RunID })
	return all[:min(len(all), limit)], cmp.Or(taskErr, appErr, likeErr, err)
}
