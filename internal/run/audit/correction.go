package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/verify"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// A correction changes the rows of some targets that differ from their sources, and then compares again.
type correction struct {
	*Auditor
	options *Options
	// left has what the last comparison of each target found.
	left    findings
	compare func(ctx context.Context, target int) (finding, error)
	// check, if set, comes before each round of changes.
	check func(ctx context.Context, pending []*comparison) error
	// kinds are the differences that it corrects.
	kinds []diff.Kind
	// careful keeps a change from spreading to other rows. What is refused for that is tried again in another round.
	careful bool
	// firstSplit is the number under which the first target's refused rows are kept as dirty.
	firstSplit int

	// writing has the targets opened anew to insert, whatever the job's mode, so that no missing row takes another's place.
	writing      *pipeline.Pipeline
	repairers    map[int]*verify.Repairer
	counts       []correctionCounts
	transactions int
}

// correctionCounts are one target's. refused and kept are of its last round.
type correctionCounts struct {
	written, deleted, refused int64
	// kept is why an extra row was not deleted.
	kept error
}

// newCorrection returns one that must be closed.
func (a *Auditor) newCorrection(options *Options, found findings) *correction {
	w := &correction{
		Auditor:   a,
		options:   options,
		left:      found,
		kinds:     []diff.Kind{diff.Changed, diff.Missing},
		careful:   a.Job.ChoosesTables(),
		writing:   a.pipe.Fork(a.Job),
		repairers: map[int]*verify.Repairer{},
		counts:    make([]correctionCounts, len(found)),
	}
	if options.DeleteExtra {
		w.kinds = append(w.kinds, diff.Extra)
	}
	return w
}

func (w *correction) close() { w.writing.Close() }

// compareToCorrect is compareSlice with a finding that stays open if it has differences.
func (a *Auditor) compareToCorrect(
	ctx context.Context, sources *pipeline.Pipeline, target int, options *Options, s slice, omit []bool,
) (finding, error) {
	c, err := a.compareSlice(ctx, sources, target, options, s, omit)
	if err != nil {
		return finding{}, err
	}
	f := a.findingOf(c, options)
	return f, f.keep(c)
}

// run makes rounds for as long as rows are refused, and each round leaves fewer differences.
func (w *correction) run(ctx context.Context) error {
	for {
		pending, err := w.pending(ctx)
		if err != nil || pending == nil {
			return err
		}
		before := w.left.total().Differences()
		if err := w.round(ctx, pending); err != nil {
			return err
		}
		if err := w.compareAgain(ctx, pending); err != nil {
			return err
		}
		refused := slices.ContainsFunc(w.counts, func(c correctionCounts) bool { return c.refused > 0 || c.kept != nil })
		if !w.careful || !refused || w.left.total().Differences() >= before {
			return nil
		}
	}
}

// pending returns the comparisons that have something to correct, each after those of the tables that it refers to.
func (w *correction) pending(ctx context.Context) (pending []*comparison, err error) {
	parents := make([][]int, len(w.left))
	if editor := w.pipe.Editor(); editor != nil && len(w.left) > 1 {
		parents, err = editor.Parents(ctx)
		if err != nil {
			return nil, runenv.Blame("target", err)
		}
	}
	for _, i := range parentsFirst(parents) {
		c := w.left[i].open
		if c != nil && slices.ContainsFunc(w.kinds, func(kind diff.Kind) bool { return c.count(kind) > 0 }) {
			pending = append(pending, c)
		}
	}
	return pending, nil
}

func (c *comparison) count(kind diff.Kind) int64 {
	return map[diff.Kind]int64{diff.Missing: c.Missing, diff.Extra: c.Extra, diff.Changed: c.Changed}[kind]
}

// parentsFirst keeps the tables in their order as far as it can. It breaks a cycle where it meets one.
func parentsFirst(parents [][]int) (order []int) {
	seen := make([]bool, len(parents))
	var visit func(table int)
	visit = func(table int) {
		if seen[table] {
			return
		}
		seen[table] = true
		for _, parent := range parents[table] {
			visit(parent)
		}
		order = append(order, table)
	}
	for table := range parents {
		visit(table)
	}
	return order
}

// round deletes first, so that the keys which that frees can be written, and from the children first.
func (w *correction) round(ctx context.Context, pending []*comparison) error {
	if err := w.begin(ctx, pending); err != nil {
		return err
	}
	for _, c := range slices.Backward(pending) {
		if err := w.apply(ctx, c, diff.Extra); err != nil {
			return err
		}
	}
	for _, c := range pending {
		if err := w.apply(ctx, c, diff.Changed); err != nil {
			return err
		}
		if err := w.apply(ctx, c, diff.Missing); err != nil {
			return err
		}
	}
	return nil
}

// begin opens the targets for writing, and forgets the rows that they refused before.
func (w *correction) begin(ctx context.Context, pending []*comparison) error {
	for _, c := range pending {
		if err := w.openRepairer(ctx, c); err != nil {
			return runenv.Blame("target", err)
		}
	}
	if w.check != nil {
		if err := w.check(ctx, pending); err != nil {
			return err
		}
	}
	splits := map[int]int{}
	for _, c := range pending {
		splits[w.firstSplit+c.index] = 0
		w.counts[c.index].refused, w.counts[c.index].kept = 0, nil
	}
	_, err := w.Ledger.KeepDirty(ctx, w.Monitor.Identity(), splits)
	return err
}

func (w *correction) openRepairer(ctx context.Context, c *comparison) (err error) {
	if w.writing.Targets == nil {
		options := connector.TargetOptions{InsertOnly: true, KeepsReferences: w.careful, Tables: w.pipe.TableNames(), Log: logs.Discard}
		w.writing.Targets, err = w.Job.Writer.Open(ctx, options)
		if err != nil {
			return err
		}
	}
	columns, err := w.pipe.ColumnsFor(c.index)
	if err != nil {
		return err
	}
	target := w.writing.Targets[c.index]
	info, err := target.Open(ctx, "", columns)
	w.repairers[c.index] = &verify.Repairer{
		Target:   target,
		Columns:  c.Columns,
		Slice:    c.slice.Slice,
		OneByOne: info.Irrevocable,
		Done:     func(ctx context.Context, done *verify.Repaired) error { return w.note(ctx, c.index, done) },
	}
	return err
}

func (w *correction) apply(ctx context.Context, c *comparison, kind diff.Kind) error {
	if !slices.Contains(w.kinds, kind) || c.count(kind) == 0 {
		return nil
	}
	if err := w.repairers[c.index].Repair(ctx, c.resultFor(kind), kind); err != nil {
		return fmt.Errorf("repairing the target, %s: %w", w.pipe.Targets[c.index].Name(), err)
	}
	return nil
}

func (w *correction) note(ctx context.Context, target int, done *verify.Repaired) error {
	counts := &w.counts[target]
	w.transactions++
	counts.written += done.Written
	counts.deleted += done.Deleted
	counts.refused += int64(len(done.Refused))
	counts.kept = cmp.Or(counts.kept, done.Kept)
	if slices.Contains(w.kinds, diff.Missing) { // else it only fills columns of rows that an earlier run wrote
		w.Monitor.Include(counters.Repaired(done.Written, 0))
	}
	for i := range done.Refused {
		done.Refused[i].Split = w.firstSplit + target
	}
	crash.At("corrected")
	return w.Monitor.SaveDirty(ctx, w.firstSplit+target, w.transactions, done.Refused)
}

// compareAgain takes the targets that were changed, or all if a change may have spread to others.
func (w *correction) compareAgain(ctx context.Context, changed []*comparison) (err error) {
	spreads := !w.careful || slices.ContainsFunc(changed, func(c *comparison) bool { return w.pipe.Sinks[c.index].Info.Triggered })
	for i := range w.left {
		compared := w.left[i].comparison.Key != nil
		if !compared || !spreads && !slices.Contains(changed, w.left[i].open) {
			continue
		}
		w.left[i].close()
		w.left[i], err = w.compare(ctx, i)
		if err != nil {
			return err
		}
	}
	return nil
}

// refusals returns the counts of the rows that were given up.
func (w *correction) refusals() accumulator.Snapshot {
	var refused int64
	for _, counts := range w.counts {
		refused += counts.refused
	}
	return counters.Repaired(0, refused)
}

func (w *correction) written() []int {
	return w.pipe.Tables(func(i int) bool { return w.counts[i].written > 0 })
}
