package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

func (a *app) showCommand() *cobra.Command {
	var watch, withAttempts bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Show one run, live or ended",
		Example: "  waybill show last --watch\n  waybill show 5c1f03ab --attempts\n  waybill show 5c1f03ab --json",
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "follow a live run's totals until it ends")
	cmd.Flags().BoolVar(&withAttempts, "attempts", false, "break the totals down by split and attempt")
	return a.runCommandOn(cmd, func(ctx context.Context, l *ledger.Ledger, run *report.Document) (err error) {
		if watch {
			run, err = a.follow(ctx, l, run)
			if err != nil {
				return err
			}
		}
		var attempts []report.Attempt
		if withAttempts {
			attempts, err = l.Attempts(ctx, run)
			if err != nil {
				return err
			}
		}
		if a.json {
			return a.printJSON(struct {
				*report.Document
				Attempts []report.Attempt `json:"attempts,omitzero"`
			}{run, attempts})
		}
		calendar, err := calendarOf(l, "")
		if err != nil {
			return err
		}
		slot, err := calendar.JudgeOne(ctx, run)
		if err != nil {
			return err
		}
		a.writeSummary(slot, true)
		a.writeDetails(run)
		if withAttempts {
			return a.writeAttempts(run, attempts)
		}
		return nil
	})
}

// follow shows a run's totals whenever they change, and returns it once it has ended.
func (a *app) follow(ctx context.Context, l *ledger.Ledger, run *report.Document) (_ *report.Document, err error) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for shown := ""; err == nil && run.State == report.Running; run, err = l.Run(ctx, run.RunID) {
		parts := []string{rowCounts(&run.Totals)}
		for _, name := range slices.Sorted(maps.Keys(run.Notes)) {
			parts = append(parts, name+" "+humanize.Accumulator(&run.Totals, name, summaryWidth))
		}
		if line := printable(strings.Join(parts, "; ")); line != shown {
			fmt.Fprintf(a.text(), "%s  %s\n", time.Now().Format(time.TimeOnly), line)
			shown = line
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil, statusError(exitFailed) // the signal's code is added later
		}
	}
	return run, err
}

func (a *app) writeAttempts(run *report.Document, attempts []report.Attempt) error {
	const cellWidth = 48
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(run.Notes)), func(name string) bool {
		return strings.ContainsAny(string(run.Accumulators[name][:1]), "[{") // --json has these
	})
	fmt.Fprintln(a.text(), "Attempts")
	table := tabwriter.NewWriter(a.text(), 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "  SPLIT\tATTEMPT\tSTATE\tTOOK\tREAD\tWRITTEN\tDIRTY\tFILTERED\t")
	for _, name := range names {
		fmt.Fprint(table, printable(name), "\t")
	}
	fmt.Fprintln(table, "SOURCE")
	for i := range attempts {
		t := &attempts[i]
		fmt.Fprintf(table, "  %d\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t",
			t.Split, t.Attempt, t.State, humanize.Took(t.StartedAt, t.EndedAt),
			humanize.Count(t.NumReads), humanize.Count(t.NumWrites), humanize.Count(t.NumErrors), humanize.Count(t.NumFiltered))
		for _, name := range names {
			fmt.Fprint(table, printable(humanize.Accumulator(&t.Totals, name, cellWidth)), "\t")
		}
		fmt.Fprintln(table, printable(strings.TrimSuffix(t.Label+": "+t.Error, ": ")))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if slices.ContainsFunc(attempts, func(t report.Attempt) bool { return t.Attempt > 1 }) {
		fmt.Fprintln(a.text(), "  An attempt's counts include what the earlier attempts at its split committed.")
	}
	for _, pause := range run.Pauses {
		fmt.Fprintln(a.text(), " ", humanize.Pause(run, pause))
	}
	return nil
}
