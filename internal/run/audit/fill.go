package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// FillAdded gives the old rows of each table the values that its source has in the columns that were added.
func (a *Auditor) FillAdded(ctx context.Context) error {
	filledByCopy := a.Job.Effects().Replaces && a.Job.Reader.Where == ""
	tables := a.pipe.Tables(func(i int) bool { return a.pipe.Plan(i).Add != nil && a.pipe.Sinks[i].Info.Unique != nil })
	if filledByCopy || tables == nil {
		return nil
	}
	whole, err := a.pipe.Whole(ctx, connector.AllRows)
	defer whole.CloseSources()
	if err != nil {
		return err
	}
	options := &Options{exact: true}
	work := a.newCorrection(options, make(findings, len(a.pipe.Targets)))
	defer work.close()
	defer work.left.close()
	work.kinds, work.careful = []diff.Kind{diff.Changed}, false
	work.compare = func(ctx context.Context, i int) (finding, error) { return a.compareAdded(ctx, whole, i, options) }
	for _, i := range tables {
		work.left[i], err = work.compare(ctx, i)
		if err != nil {
			return err
		}
	}
	if err := work.run(ctx); err != nil {
		return err
	}
	for _, i := range tables {
		name, added := pipeline.ShortName(a.pipe.Targets[i]), strings.Join(a.pipe.Plan(i).Add, " and ")
		if refused := work.counts[i].refused; refused > 0 { // the run's plan has the next try fill them
			return cmp.Or(a.dropRefusals(ctx, tables), fmt.Errorf("%s has gained %s, but refused the source's values in %s that it had; "+
				"`waybill diff` lists them, and the same command tries again", name, added, humanize.Rows(refused)))
		}
		a.Log.Info(fmt.Sprintf("%s has gained %s, which is filled in %s that it had", name, added, humanize.Rows(work.counts[i].written)))
		if left := work.left[i].comparison.NumChanged; left > 0 {
			a.Monitor.Warn(fmt.Sprintf("%s of %s still differ from the source in %s; see `waybill diff`", humanize.Rows(left), name, added))
		}
	}
	return a.dropRefusals(ctx, tables)
}

// compareAdded compares only the key and the added columns, of the rows that both ends have.
func (a *Auditor) compareAdded(ctx context.Context, whole *pipeline.Pipeline, target int, options *Options) (finding, error) {
	info := &a.pipe.Sinks[target].Info
	omit := make([]bool, len(info.Columns))
	for i, column := range info.Columns {
		omit[i] = !slices.Contains(info.Unique, i) && !slices.Contains(a.pipe.Plan(target).Add, column.Name)
	}
	return a.compareToCorrect(ctx, whole, target, options, slice{scope: diff.Keys}, omit)
}

// dropRefusals removes the dirty rows of a fill, which are not among those that the run counts.
func (a *Auditor) dropRefusals(ctx context.Context, tables []int) error {
	splits := map[int]int{}
	for _, i := range tables {
		splits[i] = 0
	}
	_, err := a.Ledger.KeepDirty(ctx, a.Monitor.Identity(), splits)
	return err
}
