package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// ErrNoRun means that a name fits no run, or more than one.
var ErrNoRun = errors.New("no such run")

// A Filter picks runs. An empty field picks all.
type Filter struct {
	TaskID, AppID string
	Verdict       report.Verdict
	// Before is the id of a run, to pick those that the list has after it.
	Before string
	// Limit, if above 0, is the most runs to return.
	Limit int
}

const newestFirst = " ORDER BY started_at DESC, rowid DESC"

// Runs returns the runs that fit a filter, newest first. The slice is never nil.
func (l *Ledger) Runs(ctx context.Context, filter Filter) ([]*report.Document, error) {
	clauses, args, err := l.clausesOf(ctx, filter)
	if err != nil {
		return nil, err
	}
	return l.runsWhere(ctx, clauses, args...)
}

// Briefs is [Ledger.Runs] with only the brief of each.
func (l *Ledger) Briefs(ctx context.Context, filter Filter) ([]*report.Document, error) {
	clauses, args, err := l.clausesOf(ctx, filter)
	if err != nil {
		return nil, err
	}
	return l.briefsWhere(ctx, clauses, args...)
}

// IDs is [Ledger.Runs] with only the id of each.
func (l *Ledger) IDs(ctx context.Context, filter Filter) ([]string, error) {
	clauses, args, err := l.clausesOf(ctx, filter)
	if err != nil {
		return nil, err
	}
	ids, err := collect(ctx, l.session, itself[string], "SELECT id FROM runs WHERE "+clauses, args...)
	return ids, l.wrap(err)
}

func (l *Ledger) clausesOf(ctx context.Context, filter Filter) (string, []any, error) {
	conditions, args := []string{"true"}, []any{}
	verdict := "verdict = ?"
	if filter.Verdict == report.Failure {
		died, err := l.justDied(ctx)
		if err != nil {
			return "", nil, l.wrap(err)
		}
		verdict, args = "(state = 'RUNNING' AND (updated_at < ?"+strings.Repeat(" OR id = ?", len(died))+
			") OR verdict = ?)", append(args, silentSince())
		for _, id := range died {
			args = append(args, id)
		}
	}
	for _, c := range []struct{ condition, value string }{
		{verdict, string(filter.Verdict)},
		{"task_id = ?", filter.TaskID},
		{"app_id = ?", filter.AppID},
		{"(started_at, rowid) < (SELECT started_at, rowid FROM runs WHERE id = ?)", filter.Before},
	} {
		if c.value != "" {
			conditions, args = append(conditions, c.condition), append(args, c.value)
		}
	}
	clauses := strings.Join(conditions, " AND ") + newestFirst
	if filter.Limit > 0 {
		clauses += fmt.Sprint(" LIMIT ", filter.Limit)
	}
	return clauses, args, nil
}

func (l *Ledger) runsWhere(ctx context.Context, clauses string, args ...any) ([]*report.Document, error) {
	runs := []*report.Document{}
	err := l.eachRun(ctx, func(run *report.Document, _ int) error {
		runs = append(runs, run)
		return nil
	}, clauses, args...)
	return runs, l.wrap(err)
}

func (l *Ledger) briefsWhere(ctx context.Context, clauses string, args ...any) ([]*report.Document, error) {
	briefs := []*report.Document{}
	err := l.eachRun(ctx, func(run *report.Document, _ int) error {
		briefs = append(briefs, run.Brief())
		return nil
	}, clauses, args...)
	return briefs, l.wrap(err)
}

// idStarts takes a prefix and the bound above it, and is followed by a limit.
const idStarts = "id >= ? AND id < ? ORDER BY id LIMIT "

// pastEveryPrefix follows a prefix to give a bound above every text that starts with it.
const pastEveryPrefix = "\U0010ffff"

func (l *Ledger) runsStarting(ctx context.Context, prefix string, limit int) ([]*report.Document, error) {
	prefix = strings.ToLower(prefix)
	return l.runsWhere(ctx, fmt.Sprint(idStarts, limit), prefix, prefix+pastEveryPrefix)
}

// Run returns the run whose id starts with name, or the newest if name is "last".
func (l *Ledger) Run(ctx context.Context, name string) (*report.Document, error) {
	var runs []*report.Document
	var err error
	if name == "last" {
		runs, err = l.Runs(ctx, Filter{Limit: 1})
	} else if name != "" {
		runs, err = l.runsStarting(ctx, name, 2)
	}
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, fmt.Errorf("%w in the ledger %s: %s", ErrNoRun, l.Path(), name)
	case len(runs) > 1:
		return nil, fmt.Errorf("%w: several ids start with %s", ErrNoRun, name)
	}
	return runs[0], nil
}
