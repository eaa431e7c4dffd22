package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

func (a *app) expectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expect",
		Short: "Say when jobs should run, so that a run which never came is MISSING",
		Args:  cobra.NoArgs,
		RunE:  needsCommand,
	}
	cmd.AddCommand(a.expectAddCommand(), a.expectListCommand(), a.expectRemoveCommand())
	return cmd
}

func jobFlagsOf(cmd *cobra.Command, job *report.Job) {
	cmd.Flags().StringVar(&job.TaskID, "task-id", "", "the scheduler's `id` for the task")
	cmd.Flags().StringVar(&job.Sync, "sync", "",
		"the `name` of one copy within the task (default: any copy of the task)")
	cobra.CheckErr(cmd.MarkFlagRequired("task-id")) // it fails only for a flag that does not exist
}

func (a *app) expectAddCommand() *cobra.Command {
	e, since := schedule.Expectation{Grace: schedule.Duration{Duration: time.Hour}}, ""
	cmd := &cobra.Command{
		Use:     "add",
		Short:   "Expect a task to run on a cron schedule, replacing any earlier expectation of it",
		Example: `  waybill expect add --task-id nightly --sync orders --cron "0 2 * * *" --tz Asia/Shanghai --grace 2h`,
		Args:    arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			e.Zone = cmp.Or(e.Zone, os.Getenv("WAYBILL_TZ"), "UTC")
			s, err := e.Compile()
			if err == nil {
				e.Since, err = parseSince(since, s.Location)
			}
			if err != nil {
				return usageError{err}
			}
			return a.withLedger(ctx, func(l *ledger.Ledger) error {
				switch err := l.Expect(ctx, &e); {
				case err != nil:
					return err
				case a.json:
					return a.printJSON(e)
				}
				return a.writeExpectations([]schedule.Expectation{e})
			})
		}),
	}
	jobFlagsOf(cmd, &e.Job)
	flags := cmd.Flags()
	flags.StringVar(&e.Cron, "cron", "", "when the task runs, as a cron `expression` of 5 fields")
	flags.StringVar(&e.Zone, "tz", "", "the expression's time `zone` (default $WAYBILL_TZ, else UTC)")
	flags.Var(&e.Grace, "grace", "count a run as missing if it has not started this much `time` after it was due")
	flags.StringVar(&since, "since", "",
		"expect no run before this `time`; a date means the start of that day in --tz (default: now)")
	cobra.CheckErr(cmd.MarkFlagRequired("cron"))
	return cmd
}

func parseSince(text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Now().UTC().Truncate(time.Second), nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return date.UTC(), nil
	}
	normal, err := params.NormalScheduleTime(text)
	if err != nil {
		return time.Time{}, errors.New("--since is not like 2026-03-01 or 2026-03-01T02:00:00Z")
	}
	return time.Parse(time.RFC3339Nano, normal)
}

func (a *app) expectListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the expectations", Example: "  waybill expect list", Args: arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			return a.withLedger(ctx, func(l *ledger.Ledger) error {
				switch all, err := l.Expectations(ctx); {
				case err != nil:
					return err
				case a.json:
					return a.printJSON(all)
				case len(all) > 0:
					return a.writeExpectations(all)
				}
				fmt.Fprintf(a.console, "Nothing is expected in the ledger %s; see `waybill expect add --help`.\n", l.Path())
				return nil
			})
		}),
	}
}

func (a *app) writeExpectations(all []schedule.Expectation) error {
	const layout = "2006-01-02 15:04"
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TASK\tSYNC\tCRON\tZONE\tGRACE\tSINCE\tNEXT")
	for _, e := range all {
		s, err := e.Compile()
		if err != nil {
			return err
		}
		next := s.Next(time.Now())
		if e.Since.After(next) {
			next = s.Next(e.Since.Add(-time.Second))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			printable(e.TaskID), printable(cmp.Or(e.Sync, "(any)")), printable(e.Cron), e.Zone, e.Grace,
			e.Since.In(s.Location).Format(layout), next.Format(layout))
	}
	return table.Flush()
}

func (a *app) expectRemoveCommand() *cobra.Command {
	var job report.Job
	cmd := &cobra.Command{
		Use:     "remove",
		Short:   "Stop expecting a task, on past days too",
		Example: "  waybill expect remove --task-id nightly --sync orders",
		Args:    arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			return a.withLedger(ctx, func(l *ledger.Ledger) error {
				switch removed, err := l.Unexpect(ctx, job); {
				case err != nil:
					return err
				case !removed:
					return usageError{fmt.Errorf("nothing is expected of %s; "+
						"give the --task-id and any --sync that `waybill expect list` shows", printable(job.Name()))}
				case a.json:
					return a.printJSON(job)
				}
				_, err := fmt.Fprintf(a.stdout, "%s is no longer expected.\n", printable(job.Name()))
				return err
			})
		}),
	}
	jobFlagsOf(cmd, &job)
	return cmd
}
