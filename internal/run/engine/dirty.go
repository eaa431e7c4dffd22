package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/verification"
)

// explain words a failure. One on the error limit shows a row that counted.
func (r *run) explain(ctx context.Context, failure error, totals accumulator.Snapshot) string {
	if allDirty, ok := errors.AsType[verification.AllDirtyError](failure); ok {
		return failure.Error() + r.commonestReason(ctx, allDirty.Target)
	}
	if !errors.Is(failure, coordinator.ErrErrorLimit) {
		return failure.Error()
	}
	counts := counters.Of(totals)
	text := fmt.Sprintf("%v: %s of the %s read, which is over the error limit (%s)",
		coordinator.ErrErrorLimit, humanize.Count(counts.Dirty), humanize.Count(counts.Read), r.Job.ErrorLimit.Setting)
	if r.options.QuotesNoRows {
		return text
	}
	_ = r.Ledger.EachDirty(ctx, r.state.Run, 1, func(row *report.DirtyRow) error { // the text stands without it
		text += "; the first is " + row.Summary()
		return nil
	})
	return text
}

// explainTables words the failure of some tables. It shows a dirty row of each that went over the error limit.
func (r *run) explainTables(ctx context.Context, tables []report.Table) string {
	var failed []report.Table
	for i := range tables {
		if errors.Is(r.pipe.Routes[i].Failure, coordinator.ErrErrorLimit) {
			tables[i].Reason += fmt.Sprintf(": %s, which is over the error limit (%s)%s",
				humanize.Count(tables[i].NumErrors), r.Job.ErrorLimit.Setting, r.commonestReason(ctx, i))
		}
		if tables[i].Verdict == report.Failure {
			failed = append(failed, tables[i])
		}
	}
	if len(tables) == 1 {
		return tables[0].Reason
	}
	// The others may have failed only because one with dirty rows did.
	first := failed[max(slices.IndexFunc(failed, func(t report.Table) bool { return t.NumErrors > 0 }), 0)]
	return fmt.Sprintf("%d of the %d tables failed; %s: %s", len(failed), len(tables), first.Source, first.Reason)
}

// commonestReason groups a target's first dirty rows by column and category, and words the first of the largest group.
func (r *run) commonestReason(ctx context.Context, target int) string {
	const sample = 10_000
	type kind struct{ column, category string }
	counts, firsts := map[kind]int{}, map[kind]string{}
	var commonest kind
	_ = r.Ledger.EachDirty(ctx, r.state.Run, sample, func(row *report.DirtyRow) error { // the failure stands without it
		if r.targetOfSplit(row.Split) != target {
			return nil
		}
		k := kind{row.Column, row.Category}
		counts[k]++
		if counts[k] == 1 {
			firsts[k] = row.Summary()
		}
		if counts[k] > counts[commonest] {
			commonest = k
		}
		return nil
	})
	if len(counts) == 0 || r.options.QuotesNoRows {
		return ""
	}
	return "; the most common reason, with an example: " + firsts[commonest]
}

// targetOfSplit also knows the numbers past the plan's, under which mirrored tables keep their dirty rows.
func (r *run) targetOfSplit(split int) int {
	if split >= len(r.state.Splits) {
		return split - len(r.state.Splits)
	}
	return r.state.Splits[split].Target
}

// exportDirty copies the dirty rows to FlinkX's dirty.path, in its format. The
// ledger has them in any case, so a failure here is only a warning.
func (r *run) exportDirty(ctx context.Context, ended *report.Document) {
	if r.Job.DirtyFolder == nil || ended.NumErrors == 0 {
		return
	}
	if err := r.writeDirtyFile(ctx, ended.EndedAt); err != nil {
		r.Log.Warn(fmt.Sprintf("the dirty rows were not copied to dirty.path: %v", err))
	}
}

func (r *run) writeDirtyFile(ctx context.Context, at time.Time) error {
	folder := r.Job.DirtyFolder
	name := path.Join(folder.Path, r.state.Run+".txt")
	s := folder.OpenStore()
	defer s.Close()
	if err := cmp.Or(s.MakeFolder(ctx, folder.Path), store.Gone(s.Remove(ctx, name))); err != nil {
		return err
	}
	file, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	defer file.Abort()
	out := bufio.NewWriter(file)
	err = r.Ledger.EachDirty(ctx, r.state.Run, 0, func(row *report.DirtyRow) error {
		values, err := json.Marshal(row.Values)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\x01%s\x01%q\x01%s\n", values, row.Category, row.Reason, at.Format(time.DateTime))
		}
		return err
	})
	return errors.Join(err, out.Flush(), file.Commit(false))
}

// overErrorLimit reports whether a run, or one of its tables, failed for its dirty rows.
func (r *run) overErrorLimit(failure error) bool {
	over := errors.Is(failure, coordinator.ErrErrorLimit)
	for i := range r.pipe.Routes {
		over = over || errors.Is(r.pipe.Routes[i].Failure, coordinator.ErrErrorLimit)
	}
	return over
}
