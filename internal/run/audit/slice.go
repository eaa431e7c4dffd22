package audit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// A slice is the part of a target that a job fills.
type slice struct {
	connector.Slice
	scope diff.Scope
	// guessed is set if the condition was taken from the job, and text says the same for people.
	guessed bool
	text    string
	// sought, if set, spares reading the source's rows that have other values.
	sought *sought
}

var (
	wholeTarget      = slice{text: "all of the target"}
	incrementalSlice = slice{scope: diff.Keys, text: "only the target's rows that match a source row, up to the position"}
	unknownSlice     = slice{
		scope: diff.Shared,
		text:  "only the target's rows that match a source row; to find extra rows too, give --target-where",
	}
)

// sliceOf works out which of a target's rows should have come from the source.
func (a *Auditor) sliceOf(ctx context.Context, target int, options *Options) (slice, error) {
	if where := options.TargetWhere; where != "" {
		return slice{Slice: connector.Slice{Where: where}, text: "the target's rows where " + where}, nil
	}
	if a.Job.Increment() != nil {
		return a.incrementalSliceOf(ctx, target, options.DeleteExtra)
	}
	s, err := a.sliceByJob(ctx, target)
	others := options.neighboursOf(target)
	if others.sameFilter || others.exist && !s.guessed {
		return unknownSlice, err
	}
	return s, err
}

// incrementalSliceOf leaves aside the rows that the source no longer has, since an incremental job
// never deletes, unless they are to be deleted and can only be the job's.
func (a *Auditor) incrementalSliceOf(ctx context.Context, target int, deleteExtra bool) (slice, error) {
	if !deleteExtra || a.Job.Increment().Start.Text != "" { // the rows before its start are not the job's
		return incrementalSlice, nil
	}
	positions, err := a.Ledger.Positions(ctx)
	if err != nil {
		return slice{}, err
	}
	name := a.Secrets.Scrub(a.pipe.Targets[target].Name())
	for i := range positions {
		fromOwnSource := slices.ContainsFunc(a.pipe.RoutesTo(target), func(s *pipeline.Route) bool {
			return a.Secrets.Scrub(s.Name()) == positions[i].Source
		})
		if positions[i].Target == name && !fromOwnSource {
			return incrementalSlice, nil
		}
	}
	s, err := a.sliceByJob(ctx, target)
	if s.scope != diff.Whole {
		return incrementalSlice, err
	}
	return s, err
}

// sliceByJob takes the slice from what the job reads and clears.
func (a *Auditor) sliceByJob(ctx context.Context, target int) (slice, error) {
	reader := &a.Job.Reader
	var cleared string
	emptied := a.Job.Effects().Empties
	if tables := a.Job.Writer.Tables; tables != nil {
		cleared, emptied = tables[target].Cleared, tables[target].Emptied
	}
	switch {
	case emptied:
		return wholeTarget, nil
	case cleared != "":
		return a.guess(ctx, target, connector.Slice{Where: cleared}, cleared+" (taken from preSql)")
	}
	filtered := reader.Filters || a.Job.Reader.Where != ""
	switch constants, text := a.constants(target, filtered); {
	case constants != nil:
		return a.guess(ctx, target, connector.Slice{Constants: constants}, text+" (taken from the reader's constant column)")
	case reader.Filters || len(reader.Constants) > 0 && !filtered:
	case !filtered:
		return wholeTarget, nil
	case a.meansTheSame(target):
		return a.guess(ctx, target, connector.Slice{Where: a.Job.Reader.Where, Borrowed: true},
			a.Job.Reader.Where+" (taken from the reader's where)")
	}
	return unknownSlice, nil
}

var dated = regexp.MustCompile(`^\d{4}[-/]?\d\d`)

// constants returns the values that the reader gives to every row, or nil. Beside a filter only
// a date is taken for the mark of the job's rows, as a flag may be on other jobs' too.
func (a *Auditor) constants(target int, filtered bool) (values []record.Value, text string) {
	columns := a.pipe.Sinks[target].Info.Columns
	var parts []string
	values = make([]record.Value, len(columns))
	for i, constant := range a.Job.Reader.Constants {
		if i >= len(columns) || len(a.Job.Transformers) > 0 || filtered && !dated.MatchString(constant) ||
			!columns[i].Type.Matchable() {
			continue
		}
		cast := record.NewCast(record.Type{Kind: record.Text}, columns[i], a.Job.Casts)
		v, _, err := cast.Apply(record.TextValue([]byte(constant)))
		if err == nil && v.Kind != record.Null {
			values[i] = v.Clone()
			parts = append(parts, fmt.Sprintf("%s is %s", columns[i].Name, record.Excerpt(v)))
		}
	}
	slices.Sort(parts)
	if parts == nil {
		return nil, ""
	}
	return values, strings.Join(parts, " and ")
}

// meansTheSame reports whether a reader's where would pick no rows in the target but those that it
// picks in the source. Each column that it names must arrive under its name, unrounded, and compare as before.
func (a *Auditor) meansTheSame(target int) bool {
	from, to := a.pipe.RoutesTo(target)[0].Source.Columns(), a.pipe.Sinks[target].Info.Columns
	isNamed := func(column string) bool { return connector.Mentions(a.Job.Reader.Where, column) }
	if len(a.Job.Transformers) > 0 || slices.ContainsFunc(a.Job.Copy().Columns.Renamed(), isNamed) {
		return false
	}
	blind := a.Job.Writer.IgnoresCase && !a.Job.Reader.IgnoresCase
	for i := range to {
		was, is := &from[i].Type, &to[i].Type
		rounds := is.Kind.Inexact() || is.Scale < was.Scale && !is.Has(record.Dynamic)
		kept := record.SameNative(was, is) || was.Kind == is.Kind && !rounds && (is.Kind != record.Text || !blind || is.Has(record.Bytewise))
		if connector.Mentions(a.Job.Reader.Where, to[i].Name) && (!kept || !strings.EqualFold(from[i].Name, to[i].Name)) {
			return false
		}
	}
	return true
}

// guess takes a condition if the target understands it.
func (a *Auditor) guess(ctx context.Context, target int, guess connector.Slice, text string) (slice, error) {
	_, err := a.contents(ctx, target, guess)
	if _, refused := errors.AsType[*config.Error](err); refused {
		return unknownSlice, nil
	}
	return slice{Slice: guess, guessed: true, text: "the target's rows where " + text}, err
}

func (a *Auditor) contents(ctx context.Context, target int, s connector.Slice) (connector.Source, error) {
	scanner, ok := a.pipe.Targets[target].(connector.Verifiable)
	if !ok {
		return nil, config.Place{}.Errorf("a %s target cannot be read, so there is nothing to compare",
			a.pipe.Targets[target].Name())
	}
	return scanner.Contents(ctx, s)
}
