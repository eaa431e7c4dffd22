package phases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/audit"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/progress"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/run/verification"
	"github.com/waybill-sync/waybill/internal/verify"
)

// createTables makes what a copy's target lacks. The state has the plans of any earlier try, or of the run that this one replaces.
func (r *Run) createTables(ctx context.Context) error {
	if r.Job.Recipe.Copy == nil {
		return nil
	}
	if r.pipe.Plans == nil { // as the choice of tables has been narrowed or widened
		if err := r.Retry.Do(ctx, func() error { return r.pipe.PlanTables(ctx) }); err != nil {
			return err
		}
	}
	plans := inherit(r.pipe.Plans, r.state.Tables)
	r.state.Tables = plans
	if editor := r.pipe.Editor(); editor != nil {
		r.Monitor.Tables.Begin(progress.Creating, len(plans))
		if err := r.Retry.Do(ctx, func() error { return editor.Create(ctx, plans, r.Job.Channels, r.journal.Save) }); err != nil {
			return runenv.Blame("target", err)
		}
	}
	r.pipe.Follow(plans)
	r.showOmissions(nil)
	return nil
}

// inherit has some plans complete what earlier ones began: the tables that were created, and the columns that were added.
func inherit(plans, earlier []connector.TablePlan) []connector.TablePlan {
	byName := map[string]connector.TablePlan{}
	for _, plan := range earlier {
		byName[plan.Source] = plan
	}
	for i := range plans {
		plan, old := &plans[i], byName[plans[i].Source]
		if plan.Create {
			continue
		}
		plan.Create, plan.Steps, plan.Omissions = old.Create, old.Steps, old.Omissions
		plan.Add = slices.Compact(slices.Sorted(slices.Values(slices.Concat(plan.Add, old.Add))))
	}
	return plans
}

// showOmissions puts those of the plans, and some more, in the run's document.
func (r *Run) showOmissions(more []connector.Omission) {
	var all []connector.Omission
	for _, plan := range r.state.Tables {
		all = append(all, plan.Omissions...)
	}
	notCopied := pipeline.NotCopied(append(all, more...), r.Secrets)
	r.Monitor.Edit(func(d *report.Document) { d.NotCopied = notCopied })
}

// checkTables is for a copy whose sinks are open. It fills the columns that were added.
func (r *Run) checkTables(ctx context.Context) error {
	auditor := audit.New(r.pipe)
	defined := r.pipe.Tables(func(i int) bool { return r.pipe.Plan(i).Create || r.pipe.Plan(i).Add != nil })
	if err := auditor.CheckSlices(ctx, defined); err != nil {
		return err
	}
	for i := 0; i < len(r.state.Tables) && !r.Job.Reader.Files; i++ {
		spare, err := r.pipe.SpareColumns(ctx, i)
		if err != nil {
			return runenv.Blame("target", err)
		}
		if len(spare) > 0 {
			r.Monitor.Warn(fmt.Sprintf("%s has columns that the source lacks, and new rows get their defaults there: %s; "+
				"if that is meant, name them in --exclude-columns", pipeline.ShortName(r.pipe.Targets[i]), strings.Join(spare, ", ")))
		}
	}
	return auditor.FillAdded(ctx)
}

// survey notes what a target holds. One whose rows are to be replaced will hold no others.
func (r *Run) survey(ctx context.Context, target int) error {
	sink, plan, baseline := &r.pipe.Sinks[target], r.pipe.Plan(target), &r.state.Targets[target].Baseline
	switch {
	case plan.Mirror:
		return nil
	case plan.Group != 0 && r.Job.Copy().Mode == connector.Replace:
		*baseline = verify.Baseline{Method: verify.Whole, Spooled: true, Key: sink.Info.Key}
		return nil
	}
	expected := r.state.Expected
	if r.Job.ChoosesTables() {
		expected = plan.Rows
	}
	err := r.Retry.Do(ctx, func() (err error) {
		*baseline, err = sink.Survey(ctx, expected)
		return err
	})
	if err == nil && sink.Exclusive && baseline.Method != verify.Whole {
		return fmt.Errorf("%s was missing or empty when the run began, and now is not; run the same command again", sink.Target.Name())
	}
	return err
}

// completeTables publishes the files of a copy's good tables, and builds the indexes of all that have their rows.
func (r *Run) completeTables(ctx context.Context, verdicts []report.Table) error {
	// A position moves only with all tables, so files published without it would be written again.
	together := r.Job.Increment() != nil && !report.Worst(verdicts).Verdict.Good()
	for i := 0; i < len(verdicts) && !together; i++ {
		if !verdicts[i].Verdict.Good() {
			continue
		}
		if err := r.finishTarget(ctx, i); err != nil {
			return err
		}
		r.Published = true
	}
	if editor := r.pipe.Editor(); editor != nil {
		if err := r.buildTables(ctx, editor, verdicts); err != nil {
			return err
		}
	}
	crash.At("finished")
	return nil
}

func (r *Run) buildTables(ctx context.Context, editor connector.SchemaEditor, verdicts []report.Table) error {
	copied := r.pipe.Tables(func(i int) bool { return verdicts[i].Verdict != report.Failure })
	staged := slices.DeleteFunc(slices.Clone(copied), func(i int) bool { return r.pipe.Plan(i).Group == 0 })
	r.Monitor.Tables.Begin(progress.Indexing, len(copied))
	var result connector.BuildResult
	err := r.Retry.Do(ctx, func() (err error) {
		result, err = editor.Build(ctx, r.pipe.Plans, copied, r.Job.Channels)
		if err != nil {
			return err
		}
		return editor.Discard(ctx, staged)
	})
	if err != nil {
		return runenv.Blame("target", err)
	}
	r.showOmissions(result.Omissions)
	for _, warning := range result.Warnings {
		r.Monitor.Warn(warning)
	}
	if len(result.Failures) > 0 {
		verdicts = slices.Clone(verdicts)
		for i, failure := range result.Failures {
			verdicts[i].Verdict, verdicts[i].Reason = report.Failure, r.Secrets.Scrub(failure.Error())
		}
		r.Monitor.Edit(func(d *report.Document) { d.Tables = verdicts })
		return verification.TablesFailedError{}
	}
	if j := r.state.Judgement; j != nil { // so the run is complete, and these are stored with its last phase
		for _, warning := range result.Warnings {
			j.Warnings = append(j.Warnings, r.Secrets.Scrub(warning))
		}
		r.pipe.Plans[0].Omissions = append(r.pipe.Plans[0].Omissions, result.Omissions...)
	}
	return nil
}

// DiscardStaged drops the staging tables of a run that will not be resumed. The next run drops any that are left.
func (r *Run) DiscardStaged(ctx context.Context) {
	if staged := r.pipe.TablesWithStaging(); staged != nil {
		_ = r.pipe.Editor().Discard(ctx, staged)
	}
}
