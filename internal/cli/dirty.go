package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// A dirtyRows gives a run's dirty rows one at a time, since there may be millions.
type dirtyRows = func(use func(*report.DirtyRow) error) error

func (a *app) dirtyCommand() *cobra.Command {
	var limit int
	var csv, raw bool
	cmd := &cobra.Command{
		Use: "dirty RUN", Short: "List the rows that a run could not write, and why",
		Example: `  waybill dirty last --limit 10
  waybill dirty 5c1f03ab --json               # with whole values
  waybill dirty last --csv > look.csv         # to open in a spreadsheet
  waybill dirty last --csv --raw > rows.csv   # to correct, and then load:
  waybill copy rows.csv postgres://etl@db/shop --table orders`,
	}
	cmd.Flags().IntVar(&limit, "limit", 0, "only the first `N` rows (default: all)")
	cmd.Flags().BoolVar(&csv, "csv", false,
		"print the rows as CSV for a spreadsheet, with an apostrophe before text that it would run as a formula")
	cmd.Flags().BoolVar(&raw, "raw", false,
		"with --csv: print each value exactly, for loading with waybill copy")
	return a.runCommandOn(cmd, func(ctx context.Context, l *ledger.Ledger, run *report.Document) error {
		if csv && a.json || raw && !csv {
			return usageError{errors.New("give --json, or --csv with or without --raw")}
		}
		counts, err := l.CountDirty(ctx, run)
		if err != nil {
			return err
		}
		shortfall := humanize.DirtyShortfall(run, counts).String()
		if shortfall != "" {
			a.log.Warn(shortfall)
		}

		out := bufio.NewWriter(a.stdout) // which keeps the first error for Flush
		each := func(use func(*report.DirtyRow) error) error { return l.EachDirtyOf(ctx, run, limit, use) }
		switch {
		case a.json:
			a.printed, err = true, writeDirtyJSON(out, each)
		case csv:
			err = a.writeDirtyCSV(out, run, raw, each)
		case counts == report.DirtyCounts{}:
			fmt.Fprintf(a.console, "Run %s has no dirty rows.\n", humanize.ShortID(run))
		default:
			err = each(func(row *report.DirtyRow) error {
				_, err := fmt.Fprintln(out, printable(row.Summary()))
				return err
			})
		}
		return errors.Join(err, out.Flush())
	})
}

func writeDirtyJSON(out io.Writer, each dirtyRows) error {
	fmt.Fprint(out, "[")
	defer fmt.Fprint(out, "\n]\n")
	separator := "\n"
	return each(func(row *report.DirtyRow) error {
		text, err := json.Marshal(row)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s  %s", separator, text)
		}
		separator = ",\n"
		return err
	})
}

func (a *app) writeDirtyCSV(out io.Writer, run *report.Document, raw bool, each dirtyRows) error {
	switch {
	case len(run.Columns) == 0:
		a.log.Warn("the ledger does not have this run's columns, so there is no header")
	case run.DirtyInOtherTables():
		a.log.Warn("the header is that of the run's first table, and some rows belong to others; " +
			"give each table a file of its own before loading")
	}
	layout := humanize.ExactValues
	if !raw {
		layout = humanize.SafeValues
		fmt.Fprint(out, humanize.ByteOrderMark)
	}
	file := humanize.NewDirtyCSV(out, layout, run.Columns)
	err := each(file.Write)
	if file.Masked > 0 {
		a.log.Warn(fmt.Sprintf("*** is in %s, and may stand for text that equals one of the job's passwords; "+
			"put that back before loading", humanize.Rows(file.Masked)))
	}
	if file.Guarded > 0 {
		a.log.Warn(fmt.Sprintf("%s given an apostrophe before text that a spreadsheet would run, and waybill copy "+
			"would store it; to load the rows again, export them with --csv --raw", humanize.RowsAre(file.Guarded)))
	}
	return cmp.Or(err, file.Flush())
}
