package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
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

func calendarOf(l *ledger.Ledger, zoneName string) (board.Calendar, error) {
	zone, err := record.ParseZone(cmp.Or(zoneName, os.Getenv("WAYBILL_TZ"), "UTC"))
	if err != nil {
		return board.Calendar{}, usageError{err}
	}
	return board.Calendar{Ledger: l, Zone: zone, Cache: new(board.Cache)}, nil
}

func (a *app) withCalendar(ctx context.Context, zoneName string, use func(board.Calendar) error) error {
	return a.withLedger(ctx, func(l *ledger.Ledger) error {
		calendar, err := calendarOf(l, zoneName)
		if err != nil {
			return err
		}
		return use(calendar)
	})
}

type reconcileFlags struct {
	date, zone string
	csv, open  bool
}

func (a *app) reconcileCommand() *cobra.Command {
	var f reconcileFlags
	cmd := &cobra.Command{
		Use:   "reconcile",
		Short: "List a day's runs and missing runs, the worst first",
		Long: "List a day's runs and missing runs, the worst first. Today's list also has the open problems of other days.\n" +
			"The exit code is 3 if a run of the day is missing, failed, mismatched or left dirty rows, acknowledged or not.",
		Example: `  waybill reconcile
  waybill reconcile --open --json
  waybill reconcile --date 2026-03-01 --csv > night.csv`,
		Args: arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			switch {
			case f.csv && a.json:
				return usageError{errors.New("give --json or --csv, not both")}
			case f.open && a.command.Flag("date").Changed:
				return usageError{errors.New("give --open or --date, not both")}
			}
			return a.withCalendar(ctx, f.zone, func(calendar board.Calendar) error { return a.reconcile(ctx, calendar, &f) })
		}),
	}
	cmd.Flags().StringVar(&f.date, "date", "today", "the `day` to list: a date such as 2026-03-01, today or yesterday")
	cmd.Flags().BoolVar(&f.open, "open", false, "list only the problems, of any day, that are neither fixed nor acknowledged")
	cmd.Flags().BoolVar(&f.csv, "csv", false, "print CSV")
	zoneFlag(cmd, &f.zone)
	return cmd
}

func (a *app) reconcile(ctx context.Context, calendar board.Calendar, f *reconcileFlags) error {
	date, err := calendar.ParseDate(f.date)
	if err != nil {
		return usageError{err}
	}
	load := calendar.Show
	if (a.json || f.csv) && !f.open { // a program gets only the day that it asks for
		load = calendar.Load
	}
	b, err := load(ctx, date)
	if err != nil {
		return err
	}
	if b.Pruned {
		a.log.Warn("runs of this day have been pruned, so the list is incomplete")
	}
	lines, bad := b.All(), b.Bad()
	if f.open {
		lines = b.Problems()
		bad = slices.ContainsFunc(lines, func(line *board.Line) bool { return line.Status.Bad() })
	}
	switch {
	case a.json:
		a.printed = true
		err = humanize.JSONArray(a.stdout, calendar.Slots(ctx, lines), true)
	case f.csv:
		err = board.WriteCSV(a.stdout, calendar.Slots(ctx, lines))
	default:
		fmt.Fprintf(a.stdout, "%s: %s\n", b.Date, b.Headline())
		err = a.writeLines(ctx, lines, calendar)
	}
	if err == nil && bad {
		return statusError(exitMismatch)
	}
	return err
}

func (a *app) writeLines(ctx context.Context, lines []*board.Line, calendar board.Calendar) error {
	if len(lines) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nVERDICT\tJOB\tDUE\tREAD\tWRITTEN\tDIRTY\tRUN\tPROBLEM")
	for s, err := range calendar.Slots(ctx, lines) {
		if err != nil {
			return err
		}
		counts := humanize.Count(s.NumReads) + "\t" + humanize.Count(s.NumWrites) + "\t" + humanize.Count(s.NumErrors)
		if s.Status == board.Missing {
			counts = "\t\t"
		}
		outcome := humanize.Headline(s.Document)
		if s.Status == board.Hung {
			outcome = "HUNG"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			outcome, printable(s.Title()), s.DueAt.In(calendar.Zone).Format("01-02 15:04 MST"),
			counts, humanize.ShortID(s.Document), printable(strings.Join(s.Remarks(), "; ")))
	}
	return table.Flush()
}
