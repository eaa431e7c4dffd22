package verify

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// Evidence is what is known once a run has copied all its rows.
type Evidence struct {
	Counts counters.Counts
	// Found is nil if the target was not read back, and Unread then says why.
	Found  *accumulator.Fingerprint
	Unread string
	// Hides, if set, says why the target may not show the rows that were written.
	Hides string
	// Shared is set if others may have written to the target during the run.
	Shared bool
	// Unforeseen names the columns with a value whose stored form could not be predicted.
	Unforeseen []string
	// ByContent is set if rows were found by their values, so that a changed one is not counted.
	ByContent bool
	// Blind is set if every column was left out of the fingerprint.
	Blind bool
	// Unlimited is set if no error limit says how many dirty rows are too many.
	Unlimited bool
}

// Judge returns the verdict, and the reason for any but VERIFIED. It claims a
// mismatch only where no innocent cause can explain the difference.
func Judge(e Evidence) (verdict report.Verdict, reason string) {
	c := e.Counts
	if accounted := c.Written + c.Dirty + c.Filtered; accounted != c.Read {
		return report.Mismatch, fmt.Sprintf(
			"%d rows were read but only %d are accounted for: the target was sent %d and says it kept %d; "+
				"does a trigger or rule drop rows?",
			c.Read, accounted, c.Sent.Rows(), c.Written)
	}
	if e.Unlimited && c.Read > 0 && c.Dirty == c.Read {
		return report.Failure, fmt.Sprintf("every row is dirty, so none of the %d that were read is written", c.Read)
	}
	if e.Found == nil {
		return report.Balanced, e.Unread
	}
	switch found := e.Found.Rows(); {
	case *e.Found == c.Sent && e.Blind && found > 0:
		return report.Balanced, "the number of rows is right, but no column has a type whose values waybill can verify"
	case *e.Found == c.Sent:
		return report.Verified, ""
	case found > c.Written && e.Shared:
		return report.Balanced, fmt.Sprintf("the target holds %d rows, %d more than this run wrote, "+
			"so something else writes to it", found, found-c.Written)
	case found < c.Written && e.Hides != "":
		return report.Balanced, fmt.Sprintf("%d rows were written and the target shows %d; %s", c.Written, found, e.Hides)
	case found != c.Written && (!e.ByContent || len(e.Unforeseen) == 0):
		return report.Mismatch, fmt.Sprintf("the run wrote %s, but the target holds %s of them",
			humanize.Rows(c.Written), humanize.Count(found))
	case len(e.Unforeseen) > 0:
		return report.Balanced, "content cannot be judged: the target chose some values in " +
			strings.Join(e.Unforeseen, ", ") + " itself, as it does for a NULL key or the last digit of a long number in JSON"
	}
	return report.Mismatch, fmt.Sprintf("the target holds %s, as it should, but not the values that were sent; "+
		"does a trigger change them?", humanize.Rows(c.Written))
}

// Heed returns the worse of the target's verdict and what the source says.
func Heed(source connector.Confirmation, verdict report.Verdict, reason string) (report.Verdict, string) {
	sources := report.Balanced
	if source.Certain {
		sources = report.Mismatch
	}
	switch {
	case source.Doubt == "", verdict.WorseThan(sources):
		return verdict, reason
	case verdict == sources:
		return verdict, source.Doubt + "; also, " + reason
	}
	return sources, source.Doubt
}
