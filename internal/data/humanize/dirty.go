package humanize

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// A Shortfall says what a ledger lacks of a run's dirty rows. It is zero if nothing is lacking.
type Shortfall struct {
	// Text is one or more sentences.
	Text string
	// Command, if set, lists the rest on the machine that ran the job.
	Command string
}

// DirtyShortfall words the difference between the dirty rows that a run counted and those that a ledger has.
func DirtyShortfall(run *report.Document, counts report.DirtyCounts) Shortfall {
	if run.Origin == "" {
		return Shortfall{Text: localShortfall(run, counts)}
	}
	if counts.Complete() {
		return Shortfall{}
	}
	if run.Origin.Flink() {
		return Shortfall{Text: describeKept(counts) + " The job's own dirty-data path may have the rows."}
	}

	var sentences []string
	if counts.Kept < counts.Counted {
		sentences = append(sentences, describeKept(counts), whyNotReceived(run, counts))
	}
	if counts.Cut > 0 {
		sentences = append(sentences, fmt.Sprintf("An older release sent %s that may have values cut or missing. "+
			"Such rows are marked, and a CSV of only values leaves them out.", Rows(counts.Cut)))
	}
	return Shortfall{Text: strings.Join(sentences, " "), Command: "waybill dirty " + ShortID(run)}
}

func (s Shortfall) String() string {
	if s.Command == "" {
		return s.Text
	}
	return fmt.Sprintf("%s For the rest, run `%s` on the machine that ran the job.", s.Text, s.Command)
}

func localShortfall(run *report.Document, counts report.DirtyCounts) string {
	switch {
	case run.State == report.Running, counts.Kept == counts.Counted: // a live run's count lags behind its rows
		return ""
	case counts.Kept > counts.Counted:
		return fmt.Sprintf("The run stopped before it had counted %s of these rows.", Count(counts.Kept-counts.Counted))
	case run.Resumes > 0:
		return describeKept(counts) + " The rest have been pruned, or are in the ledger of an earlier process."
	}
	return describeKept(counts) + " The rest have been pruned."
}

func describeKept(counts report.DirtyCounts) string {
	counted := Plural(counts.Counted, "dirty row")
	if counts.Kept == 0 {
		return fmt.Sprintf("This ledger has only the count of the run's %s.", counted)
	}
	return fmt.Sprintf("This ledger has %s of the run's %s.", Count(counts.Kept), counted)
}

func whyNotReceived(run *report.Document, counts report.DirtyCounts) string {
	switch {
	case run.State == report.Running, run.Lost:
		return "A run sends the rows only when it ends."
	case counts.Kept == 0:
		return "The rows were not sent here, did not arrive, or have been pruned."
	}
	return "The others were over the limit on what a run sends."
}
