package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

var verdicts = strings.Fields(strings.Trim(fmt.Sprint(report.Verdicts), "[]"))

func (a *app) runsCommand() *cobra.Command {
	var filter ledger.Filter
	var verdict string
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the runs in the ledger, newest first",
		Example: `  waybill runs
  waybill runs --task-id nightly --verdict FAILED --json`,
		Args: arguments(),
	}
	const shownRuns = 50
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		filter.Verdict = report.Verdict(strings.ToUpper(verdict))
		if verdict != "" && !slices.Contains(verdicts, string(filter.Verdict)) {
			return usageError{errors.New("--verdict takes one of " + strings.Join(verdicts, ", "))}
		}
		capped := !a.json && !cmd.Flags().Changed("limit")
		if capped {
			filter.Limit = shownRuns
		}
		return a.withLedger(ctx, func(l *ledger.Ledger) error {
			runs, err := l.Runs(ctx, filter)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(runs)
			case len(runs) == 0:
				fmt.Fprintf(a.console, "No such runs are in the ledger %s.\n", l.Path())
				return nil
			case capped && len(runs) == shownRuns:
				defer fmt.Fprintf(a.console, "These are the newest %d; --limit 0 lists all.\n", shownRuns)
			}
			return a.writeRuns(runs)
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&filter.TaskID, "task-id", "", "only the runs of this task `id`")
	flags.StringVar(&filter.AppID, "app-id", "", "only the runs of this application `id`")
	flags.StringVar(&verdict, "verdict", "", "only the runs with this `verdict`")
	flags.IntVar(&filter.Limit, "limit", 0, "at most `N` runs; 0 is all (default: 50, or all with --json)")
	completeFlag(cmd, "verdict", verdicts...)
	return cmd
}

func (a *app) writeRuns(runs []*report.Document) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTARTED\tVERDICT\tREAD\tWRITTEN\tDIRTY\tSYNC\tTASK\tKIND")
	for _, run := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			humanize.ShortID(run), run.StartedAt.Local().Format(time.DateTime), humanize.Headline(run),
			humanize.Count(run.NumReads), humanize.Count(run.NumWrites), humanize.Count(run.NumErrors),
			printable(run.Sync), printable(run.TaskID), cmp.Or(run.Kind, report.Copy))
	}
	return table.Flush()
}

// runCommandOn makes a command whose argument names a run.
func (a *app) runCommandOn(
	cmd *cobra.Command, work func(context.Context, *ledger.Ledger, *report.Document) error,
) *cobra.Command {
	cmd.Long = cmd.Short + ".\n\nRUN is a run's id, the start of one, or \"last\"."
	cmd.Args, cmd.ValidArgsFunction = arguments("RUN"), a.completeRun
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		return a.withLedger(ctx, func(l *ledger.Ledger) error {
			run, err := l.Run(ctx, args[0])
			if err != nil {
				return err
			}
			return work(ctx, l, run)
		})
	})
	return cmd
}

func (a *app) completeRun(cmd *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		_ = a.withLedger(cmd.Context(), func(l *ledger.Ledger) error { // with no ledger there is nothing to offer
			runs, err := l.Runs(cmd.Context(), ledger.Filter{Limit: 20})
			for _, run := range runs {
				choices = append(choices,
					cobra.CompletionWithDesc(humanize.ShortID(run), humanize.Headline(run)+" "+printable(run.Sync)))
			}
			return err
		})
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
