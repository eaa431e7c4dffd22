package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/run/engine"
)

// A diffWriter prints differences as they come, since there may be millions.
type diffWriter struct {
	*app
	csv   bool
	limit int
	rows  int
	out   *bufio.Writer
}

func (w *diffWriter) begin() {
	if w.out != nil {
		return
	}
	w.out = bufio.NewWriter(w.console.beside(w.stdout)) // which keeps the first error
	switch {
	case w.json:
		w.printed = true
		fmt.Fprint(w.out, `{"rows": [`)
	case w.csv:
		fmt.Fprintln(w.out, "kind,key,column,source,target,table")
	}
}

func (w *diffWriter) row(d *report.Difference) (err error) {
	w.rows++
	if w.limit > 0 && w.rows > w.limit {
		return nil
	}
	w.begin()
	switch {
	case w.json:
		text, _ := json.Marshal(d) // it has only strings
		if w.rows > 1 {
			fmt.Fprint(w.out, ",")
		}
		_, err = fmt.Fprintf(w.out, "\n  %s", text)
	case w.csv:
		err = writeDifferenceCSV(w.out, d)
	default:
		_, err = fmt.Fprintln(w.out, printable(humanize.Difference(d.Abridged())))
	}
	return err
}

func writeDifferenceCSV(out io.Writer, d *report.Difference) (err error) {
	key := humanize.Fields(d.Key)
	if len(d.Columns) == 0 {
		_, err = io.WriteString(out,
			humanize.CSVLine(false, &d.Kind, &key, nil, nonEmpty(humanize.Fields(d.Source)),
				nonEmpty(humanize.Fields(d.Target)), nonEmpty(d.Table)))
	}
	for i := range d.Columns {
		_, err = io.WriteString(out,
			humanize.CSVLine(false, &d.Kind, &key, &d.Columns[i], d.Source[i].Text, d.Target[i].Text, nonEmpty(d.Table)))
	}
	return err
}

func nonEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// end closes the output, whether or not the comparison finished.
func (w *diffWriter) end(result *engine.Result, err error) error {
	if result != nil && result.Document.Error != "" {
		err = errors.Join(errors.New(result.Document.Error), err)
	}
	if err != nil && w.out == nil {
		return err
	}
	w.begin()
	if w.json {
		w.endJSON(result, err)
	}
	err = errors.Join(err, w.out.Flush())
	if err != nil || w.json {
		return err
	}
	w.plain = w.csv
	if w.limit > 0 && w.rows > w.limit {
		fmt.Fprintf(w.text(), "and %s more; --limit 0 lists all\n", humanize.Count(int64(w.rows-w.limit)))
	}
	w.listed = true
	w.writeSummary(board.Of(result.Document), false)
	return nil
}

func (w *diffWriter) endJSON(result *engine.Result, failure error) {
	var rest struct {
		*report.Comparison
		Verdict           report.Verdict   `json:"verdict"`
		Error             string           `json:"error,omitempty"`
		Reason            string           `json:"reason,omitempty"`
		UnverifiedColumns []string         `json:"unverifiedColumns"`
		NumAltered        int64            `json:"numAltered"`
		AlteredColumns    map[string]int64 `json:"alteredColumns,omitempty"`
		Tables            []report.Table   `json:"tables,omitempty"`
		Repair            *report.Document `json:"repair,omitempty"`
	}
	rest.Verdict = report.Failure
	if failure != nil {
		rest.Error = w.secrets.Scrub(failure.Error())
	} else {
		run := result.Document
		rest.Comparison = new(*run.Comparison)
		rest.Verdict = run.Verdict
		rest.Reason = run.Reason
		rest.UnverifiedColumns = run.UnverifiedColumns
		rest.NumAltered = run.NumAltered
		rest.AlteredColumns = run.AlteredColumns
		rest.Tables = run.Tables
		if run.Repair != nil {
			rest.Comparison, rest.Repair = new(run.Repair.Found), run
		}
		rest.Rows = nil
	}
	text, _ := json.MarshalIndent(rest, "", "  ") // it has only strings and numbers
	fmt.Fprintf(w.out, "\n],%s\n", text[1:])
}

// writeComparison adds to a summary how source and target were compared, and what differs.
func (a *app) writeComparison(run *report.Document) {
	c := run.Comparison
	if !run.Copies() {
		a.line("compared", c.Slice)
		const noKey = "all columns, as there is no key; give --key to see which columns differ"
		if len(run.Tables) < 2 {
			a.line("paired by", cmp.Or(strings.Join(c.Key, ", "), noKey))
		}
		a.line("tolerated", strings.Join(c.Tolerances, ", "))
		rows := fmt.Sprintf("%s in the source, %s in the target", humanize.Count(c.NumSource), humanize.Count(c.NumTarget))
		if c.NumUnfit > 0 {
			rows += fmt.Sprintf("; %s of the source's rows would be dirty", humanize.Count(c.NumUnfit))
		}
		if c.NumOthers > 0 {
			rows += fmt.Sprintf("; %s of the target's rows are not in the source, and are assumed to belong to other jobs",
				humanize.Count(c.NumOthers))
		}
		if c.NumUndecided > 0 {
			rows += fmt.Sprintf("; %s cannot be judged", humanize.Count(c.NumUndecided))
		}
		if c.NumUnfetched > 0 {
			rows += fmt.Sprintf("; %s of each were matched by the servers' digests, and not fetched", humanize.Count(c.NumUnfetched))
		}
		a.line("rows", rows)
	}
	if c.NumExtra > 0 && !run.Copies() {
		a.line("note", "if the extra rows belong to other jobs, select this job's rows with --target-where")
	}
	if r := run.Repair; r != nil {
		a.line("repaired", fmt.Sprintf("%s written, %s deleted, %s refused",
			humanize.Count(run.NumWrites), humanize.Count(r.NumDeleted), humanize.Count(run.NumErrors)))
	}
	for i := 0; i < len(c.Rows) && !a.listed; i++ {
		a.line("differs", humanize.Difference(c.Rows[i]))
	}
}
