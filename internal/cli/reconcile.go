package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

func zoneFlag(cmd *cobra.Command, zone *string) {
	cmd.Flags().StringVar(zone, "tz", "",
		"show times in this `zone`; jobs with no expectation count days in it (default $WAYBILL_TZ, else UTC)")
}

func (a *app) withCalendar(ctx context.Context, zoneName string, use func(board.Calendar) error) error {
	zone, err := record.ParseZone(cmp.Or(zoneName, os.Getenv("WAYBILL_TZ"), "UTC"))
	if err != nil {
		return usageError{err}
	}
	return a.withLedger(ctx, func(l *ledger.Ledger) error { return use(board.Calendar{Ledger: l, Zone: zone}) })
}

func (a *app) reconcileCommand() *cobra.Command {
	var date, zone string
	var csv bool
	cmd := &cobra.Command{
		Use:   "reconcile",
		Short: "List a day's runs and missing runs, the worst first",
		Long: "List a day's runs and missing runs, the worst first.\n" +
			"The exit code is 3 if a run is missing, failed, mismatched or left dirty rows.",
		Example: `  waybill reconcile
  waybill reconcile --date 2026-03-01 --csv > night.csv`,
		Args: arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			if csv && a.json {
				return usageError{errors.New("give --json or --csv, not both")}
			}
			return a.withCalendar(ctx, zone, func(calendar board.Calendar) error { return a.reconcile(ctx, calendar, date, csv) })
		}),
	}
	cmd.Flags().StringVar(&date, "date", "today", "the `day` to list: a date such as 2026-03-01, today or yesterday")
	cmd.Flags().BoolVar(&csv, "csv", false, "print CSV")
	zoneFlag(cmd, &zone)
	return cmd
}

func (a *app) reconcile(ctx context.Context, calendar board.Calendar, dateText string, csv bool) error {
	date, err := calendar.ParseDate(dateText)
	if err != nil {
		return usageError{err}
	}
	b, err := calendar.Load(ctx, date)
	if err != nil {
		return err
	}
	if b.Pruned {
		a.log.Warn("runs of this day have been pruned, so the list is incomplete")
	}
	switch {
	case a.json:
		a.printed = true
		err = humanize.JSONArray(a.stdout, calendar.Slots(ctx, b.Lines), true)
	case csv:
		err = board.WriteCSV(a.stdout, calendar.Slots(ctx, b.Lines))
	default:
		err = a.writeBoard(ctx, b, calendar)
	}
	if err == nil && b.Bad() {
		return statusError(exitMismatch)
	}
	return err
}

func (a *app) writeBoard(ctx context.Context, b *board.Board, calendar board.Calendar) error {
	fmt.Fprintf(a.stdout, "%s: %s\n", b.Date, b.Headline())
	if len(b.Lines) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nVERDICT\tJOB\tDUE\tREAD\tWRITTEN\tDIRTY\tRUN\tPROBLEM")
	for s, err := range calendar.Slots(ctx, b.Lines) {
		if err != nil {
			return err
		}
		counts := humanize.Count(s.NumReads) + "\t" + humanize.Count(s.NumWrites) + "\t" + humanize.Count(s.NumErrors)
		if s.Status == board.Missing {
			counts = "\t\t"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			humanize.Headline(s.Document), printable(s.Name()), s.DueAt.In(calendar.Zone).Format("01-02 15:04 MST"),
			counts, humanize.ShortID(s.Document), printable(strings.Join(s.Problems, "; ")))
	}
	return table.Flush()
}
