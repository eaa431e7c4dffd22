package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// summaryWidth keeps a long list or histogram to a line or two of a summary.
const summaryWidth = 120

func rowCounts(t *report.Totals) string {
	return fmt.Sprintf("%s read, %s written, %s dirty, %s filtered",
		humanize.Count(t.NumReads), humanize.Count(t.NumWrites), humanize.Count(t.NumErrors), humanize.Count(t.NumFiltered))
}

func (a *app) coloured(run *report.Document) string {
	const red, green, yellow = 31, 32, 33
	colour := red
	switch {
	case asTerminal(a.stdout) == nil || a.plain || os.Getenv("NO_COLOR") != "":
		return humanize.Headline(run)
	case run.Verdict == report.Verified && run.NumErrors == 0:
		colour = green
	case run.Verdict.Good() || run.State == report.Running:
		colour = yellow
	}
	return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colour, humanize.Headline(run))
}

// line prints one labelled line of a summary, unless there is nothing to say.
func (a *app) line(label, text string) {
	if text != "" {
		fmt.Fprintf(a.text(), "  %-12s %s\n", label, printable(text))
	}
}

// writeSummary says more of a stored run than of one that this command has just made.
func (a *app) writeSummary(slot *board.Slot, stored bool) {
	run := slot.Document
	did := humanize.Count(run.NumWrites) + " of " + humanize.Rows(run.NumReads) + " written"
	if run.Following != nil {
		did = humanize.Count(run.NumWrites) + " of " + humanize.Plural(run.NumReads, "change") + " applied"
	}
	switch {
	case run.Copies() && run.NumErrors > 0:
		did += ", and " + humanize.Count(run.NumErrors) + " dirty,"
	case run.Kind == report.Verify:
		did = humanize.Rows(run.NumReads) + " compared"
	case run.Repair != nil:
		did = humanize.Rows(run.NumWrites+run.Repair.NumDeleted) + " repaired"
	}
	fmt.Fprintf(a.text(), "%s  %s in %s\n", a.coloured(run), did, humanize.Took(run.StartedAt, run.EndedAt))
	if stored {
		a.line("error", run.Error)
	}
	a.line("because", run.Reason)
	for _, warning := range run.Warnings {
		a.line("warning", warning)
	}
	a.line("inexact", run.Inexact)
	if run.Disputed() {
		a.line("job said", humanize.Claim(*run.OwnReport))
	}
	a.line("from", run.Source)
	a.line("to", run.Target)
	if run.Copies() {
		a.line("rows", rowCounts(&run.Totals))
	}
	if run.Following != nil {
		a.line("changes", humanize.Changes(run.Following))
		a.line("lag", humanize.Lag(run.Following))
	}
	a.writeTables(run.Tables)
	a.writeNotCopied(run.NotCopied)
	if run.Comparison != nil {
		a.writeComparison(run)
	}
	var altered []string
	for _, column := range slices.Sorted(maps.Keys(run.AlteredColumns)) {
		altered = append(altered, humanize.Count(run.AlteredColumns[column])+" in "+column)
	}
	a.line("altered", strings.Join(altered, ", "))
	for _, name := range slices.Sorted(maps.Keys(run.Notes)) {
		a.line(printable(name), humanize.Accumulator(&run.Totals, name, summaryWidth))
	}
	switch sent, found := run.Fingerprint.Sent, run.Fingerprint.Found; {
	case found == "" || run.Comparison != nil && !run.Copies() && found != sent:
	case found == sent:
		a.line("fingerprint", sent+", the same for the rows sent and the rows read back")
	default:
		a.line("fingerprint", sent+" sent, "+found+" found")
	}
	a.line("not verified", strings.Join(run.UnverifiedColumns, ", "))
	if p := run.Position; p != nil {
		a.line("position", fmt.Sprintf("%s from %s to %s", p.Column, cmp.Or(p.Start, "the beginning"), cmp.Or(p.End, "none")))
	}
	if a.command.Name() != "diff" || run.Kind == report.Repair { // else it is not in the ledger
		a.line("run", run.RunID)
	}
	if run.Resumes > 0 {
		a.line("resumed", map[bool]string{true: "once", false: strconv.Itoa(run.Resumes) + " times"}[run.Resumes == 1])
	}
	if stored {
		a.writeStatus(slot)
	}
	if a.command.Name() == "diff" {
		a.writeSteps(advice.AfterDiff(run))
	} else {
		a.writeSteps(advice.For(slot))
	}
}

// writeStatus adds what the board knows of a run, and the run itself does not.
func (a *app) writeStatus(slot *board.Slot) {
	if slot.Status == board.Hung || slot.Status == board.Unusual {
		a.line(string(slot.Status), slot.Problems[0])
	}
	for _, remark := range slot.Resolution.Remarks() {
		a.line("since then", remark)
	}
}

func (a *app) writeSteps(steps []advice.Step) {
	var hints []string
	for _, step := range steps {
		a.line("next", step.Why)
		a.line("", step.Command)
		hints = append(hints, step.Hint())
	}
	if hints != nil { // the longest has every variable
		a.line("", slices.MaxFunc(hints, func(x, y string) int { return len(x) - len(y) }))
	}
}

// writeTables counts several tables by their verdicts, and lists the worst unless they all ended alike.
func (a *app) writeTables(tables []report.Table) {
	const mostListed = 10
	var deleted int64
	counts := map[report.Verdict]int64{}
	for _, t := range tables {
		counts[t.Verdict]++
		deleted += t.NumDeleted
	}
	if deleted > 0 {
		a.line("deleted", humanize.Rows(deleted))
	}
	if len(tables) < 2 {
		return
	}
	var tally []string
	for _, verdict := range report.Verdicts {
		if counts[verdict] > 0 {
			tally = append(tally, humanize.Count(counts[verdict])+" "+string(verdict))
		}
	}
	a.line("tables", strings.Join(tally, ", "))
	if !slices.ContainsFunc(tables, func(t report.Table) bool { return t.Verdict != tables[0].Verdict || t.Reason != tables[0].Reason }) {
		return
	}
	tables = report.WorstFirst(tables)
	listed := min(len(tables), mostListed)
	if len(tables) > mostListed {
		listed = min(len(tables)-int(counts[report.Verified]), mostListed)
	}
	for _, t := range tables[:listed] {
		a.line("table", strings.TrimSuffix(fmt.Sprintf("%s  %s to %s: %s", t.Verdict, cmp.Or(t.Source, "nothing"), t.Target, t.Reason), ": "))
	}
	if len(tables) > listed {
		a.line("table", fmt.Sprintf("and %d more, which --json lists", len(tables)-listed))
	}
}

// writeNotCopied has a line for each kind.
func (a *app) writeNotCopied(omissions []report.Omission) {
	const mostNamed = 8
	names := map[string][]string{}
	for _, o := range omissions {
		names[o.Kind] = append(names[o.Kind], o.Name)
	}
	for _, kind := range slices.Sorted(maps.Keys(names)) {
		list := names[kind]
		if more := len(list) - mostNamed; more > 0 {
			list = append(list[:mostNamed], fmt.Sprintf("and %d more", more))
		}
		a.line("not copied", kind+": "+strings.Join(list, ", "))
	}
	if len(names) > 0 {
		a.line("not copied", "--json lists all of these, with the reasons")
	}
}

func (a *app) writeDetails(run *report.Document) {
	a.line("started", run.StartedAt.Local().Format(time.DateTime+" -07:00"))
	if run.Job != "" {
		a.line("job", strings.TrimSuffix(run.Job+", read as "+run.Dialect, ", read as "))
	}
	a.line("task", run.TaskID)
	a.line("scheduled", run.ScheduleTime)
	a.line("sync", run.Sync)
	a.line("application", run.AppID)
	a.line("parameters", strings.Join(run.Parameters, ", "))
	fmt.Fprintln(a.text(), "Accumulators")
	for _, name := range slices.Sorted(maps.Keys(run.Accumulators)) {
		fmt.Fprintf(a.text(), "  %-18s %s\n", printable(name), printable(humanize.Accumulator(&run.Totals, name, 0)))
	}
}
