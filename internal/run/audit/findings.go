package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// findings are what the comparisons of all of a job's targets came to.
type findings struct {
	report.Comparison
	// tables has one entry for each target.
	tables      []report.Table
	sent, found counters.Sum
	// altered counts the source's values that the target cannot hold exactly.
	altered counters.Reporter
}

// addComparison adds a target that was compared.
func (a *Auditor) addComparison(f *findings, c *comparison, options *Options) {
	if f.Key == nil {
		f.Slice = a.Secrets.Scrub(c.slice.text)
		f.Key = []string{}
		for _, column := range c.Key {
			f.Key = append(f.Key, c.Columns[column].Name)
		}
	}
	f.NumMissing += c.Missing
	f.NumExtra += c.Extra
	f.NumChanged += c.Changed
	f.NumSource += c.sourceRows()
	f.NumTarget += c.Counts.Target.Rows()
	f.NumUnfit += c.read.Dirty
	f.NumOthers += c.Others
	f.NumUndecided += c.Unsettled + c.Doubtful
	f.sent = f.sent.Plus(c.Counts.Source)
	f.found = f.found.Plus(c.Counts.Target)
	for column, values := range c.read.Altered {
		f.altered.Column(c.Columns[column].Name, values, 0)
	}

	table := a.tableOf(c.index)
	table.NumReads = c.sourceRows()
	table.Fingerprint.Sent = c.Counts.Source.String()
	table.Fingerprint.Found = c.Counts.Target.String()
	table.Verdict, table.Reason = c.judge(options.DeleteExtra)
	f.tables = append(f.tables, table)
}

// addSkipped adds a target that could not be compared.
func (a *Auditor) addSkipped(f *findings, target int, why string) {
	table := a.tableOf(target)
	table.Verdict = report.Balanced
	table.Reason = "it was not compared, as " + a.Secrets.Scrub(why)
	f.tables = append(f.tables, table)
}

// tableOf returns a target's entry, with no findings yet.
func (a *Auditor) tableOf(target int) report.Table {
	table := report.Table{
		Target:      a.Secrets.Scrub(a.pipe.Targets[target].Name()),
		Fingerprint: report.Fingerprint{Version: record.FingerprintVersion},
	}
	if len(a.pipe.Routes) > 0 {
		table.Source = a.Secrets.Scrub(pipeline.Describe(a.pipe.RoutesTo(target)))
	}
	return table
}

func (c *comparison) sourceRows() int64 { return c.Counts.Source.Rows() + c.read.Dirty }

// judge gives one target its verdict, and the reason for any but VERIFIED.
func (c *comparison) judge(deleteExtra bool) (report.Verdict, string) {
	undecided := c.Unsettled + c.Doubtful
	switch {
	case c.Differences() > 0:
		return report.Mismatch, fmt.Sprintf("%d missing, %d extra, %d changed", c.Missing, c.Extra, c.Changed)
	case deleteExtra && c.unattributed() > 0:
		return report.Balanced, c.whyNotDeleted()
	case undecided > 0:
		return report.Balanced, fmt.Sprintf("%d of the rows cannot be judged: they changed while they were compared, "+
			"may be another job's, or may be hidden by a view or a policy", undecided)
	case !slices.Contains(c.Omit, false):
		return report.Balanced, reasonNoColumn
	}
	return report.Verified, ""
}

const reasonNoColumn = "the number of rows is right, but no column has a type whose values waybill can verify"

// showFindings puts the findings and their verdict in the run's document.
func (a *Auditor) showFindings(f *findings) {
	a.Monitor.Include(f.altered.Snapshot(accumulator.Tag{}))
	a.showTables(f.tables)
	a.Monitor.Edit(func(d *report.Document) {
		d.Comparison = &f.Comparison
		d.Fingerprint.Sent = f.sent.String()
		d.Fingerprint.Found = f.found.String()
	})
}

// showTables gives the run the worst verdict of its tables.
func (a *Auditor) showTables(tables []report.Table) {
	a.Monitor.Edit(func(d *report.Document) {
		d.Tables = tables
		d.Verdict = report.Worst(tables).Verdict
		d.Reason = joinReasons(tables)
	})
}

// joinReasons says what is wrong with each table, the worst first.
func joinReasons(tables []report.Table) string {
	const mostNamed = 5
	if len(tables) == 1 {
		return tables[0].Reason
	}
	var reasons []string
	for _, table := range report.WorstFirst(tables) {
		if table.Verdict != report.Verified {
			reasons = append(reasons, table.Target+": "+table.Reason)
		}
	}
	if more := len(reasons) - mostNamed; more > 0 {
		reasons = append(reasons[:mostNamed], fmt.Sprintf("and %d more not verified", more))
	}
	return strings.Join(reasons, "; ")
}

// spell gives a difference for people and programs.
func (a *Auditor) spell(c *comparison, d *diff.Difference) report.Difference {
	fields := func(row []record.Value, columns []int) (fields report.Fields) {
		if row == nil {
			return nil
		}
		if columns == nil {
			columns = c.AllColumns()
		}
		for _, column := range columns {
			f := report.Field{Name: c.Columns[column].Name}
			if v := row[column]; v.Kind != record.Null {
				text := v.String()
				f.Text = new(a.Secrets.Scrub(strings.ToValidUTF8(text, "\ufffd")))
				f.Integer = v.Kind == record.Int && *f.Text == text
			}
			fields = append(fields, f)
		}
		return fields
	}
	row := report.Difference{
		Kind:    string(d.Kind),
		Columns: []string{},
		Source:  fields(d.Source, d.Columns),
		Target:  fields(d.Target, d.Columns),
		Reason:  a.Secrets.Scrub(d.Unfit),
	}
	row.Key = fields(d.Source, c.Key)
	if d.Source == nil {
		row.Key = fields(d.Target, c.Key)
	}
	for _, column := range d.Columns {
		row.Columns = append(row.Columns, c.Columns[column].Name)
	}
	if len(a.pipe.Targets) > 1 {
		row.Table = a.Secrets.Scrub(a.pipe.Targets[c.index].Name())
	}
	return row
}
