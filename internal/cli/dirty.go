package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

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
	return a.runCommandOn(cmd, func(ctx context.Context, l *ledger.Ledger, run *report.Document) (err error) {
		out := bufio.NewWriter(a.stdout) // which keeps the first error for Flush
		each := func(use func(*report.DirtyRow) error) error { return l.EachDirty(ctx, run.RunID, limit, use) }
		if run.Origin != "" && run.NumErrors > 0 {
			a.log.Warn("this ledger has only the run's report; its dirty rows are in that of the process or the workers " +
				"that made it")
		}
		switch {
		case csv && a.json, raw && !csv:
			return usageError{errors.New("give --json, or --csv with or without --raw")}
		case a.json:
			a.printed, err = true, writeDirtyJSON(out, each)
		case csv:
			err = a.writeDirtyCSV(out, run.Columns, raw, each)
		case run.NumErrors == 0:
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

func (a *app) writeDirtyCSV(out io.Writer, columns []string, raw bool, each dirtyRows) error {
	header := make([]*string, len(columns))
	for i := range columns {
		header[i] = &columns[i]
	}
	if len(header) == 0 {
		a.log.Warn("the ledger does not have this run's columns, so there is no header")
	} else {
		fmt.Fprint(out, humanize.CSVLine(raw, header...))
	}
	var guarded, masked int64
	err := each(func(row *report.DirtyRow) error {
		if !raw && slices.ContainsFunc(row.Values, func(v *string) bool { return v != nil && humanize.IsFormula(*v) }) {
			guarded++
		}
		if slices.ContainsFunc(row.Values, func(v *string) bool { return v != nil && strings.Contains(*v, "***") }) {
			masked++
		}
		_, err := io.WriteString(out, humanize.CSVLine(raw, row.Values...))
		return err
	})
	if masked > 0 {
		a.log.Warn(fmt.Sprintf("*** is in %s, and may stand for text that equals one of the job's passwords; "+
			"put that back before loading", humanize.Rows(masked)))
	}
	if guarded > 0 {
		a.log.Warn(fmt.Sprintf("%s given an apostrophe before text that a spreadsheet would run, "+
			"and waybill copy would store it; to load the rows again, export them with --csv --raw", humanize.RowsAre(guarded)))
	}
	return err
}
