package intake

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// checkSum fails if a count is negative, or if the counts cannot be added up in 64 bits.
func checkSum(names string, counts ...int64) error {
	var sum int64
	for _, count := range counts {
		if count < 0 {
			return fmt.Errorf("a count is negative, among %s", names)
		}
		if count > math.MaxInt64-sum {
			return fmt.Errorf("%s add up to more than the limit of %d", names, int64(math.MaxInt64))
		}
		sum += count
	}
	return nil
}

func checkTotals(t *report.Totals) error {
	if min(t.NumReads, t.NumAltered) < 0 {
		return errors.New("a count is negative, among numReads and numAltered")
	}
	return checkSum("numWrites, numErrors and numFiltered", t.NumWrites, t.NumErrors, t.NumFiltered)
}

// checkCounts looks at every group of counts that a reader of the document adds up.
func checkCounts(run *report.Document) error {
	problems := []error{
		checkTotals(&run.Totals),
		checkSum("expectedRows", run.Expected),
		checkSum("alteredColumns", slices.Collect(maps.Values(run.AlteredColumns))...),
		checkTables(run.Tables),
	}
	if own := run.OwnReport; own != nil {
		problems = append(problems,
			checkSum("ownReport's numReads", own.NumReads),
			checkSum("ownReport's numWrites and numErrors", own.NumWrites, own.NumErrors))
	}
	if run.Comparison != nil {
		problems = append(problems, checkComparison(run.Comparison))
	}
	if run.Repair != nil {
		problems = append(problems,
			checkComparison(&run.Repair.Found),
			checkSum("numWrites and numDeleted", run.NumWrites, run.Repair.NumDeleted))
	}
	return cmp.Or(problems...)
}

func checkComparison(c *report.Comparison) error {
	if min(c.NumSource, c.NumTarget, c.NumUnfit, c.NumOthers, c.NumUndecided) < 0 {
		return errors.New("a count of the comparison is negative")
	}
	return checkSum("numMissing, numExtra and numChanged", c.NumMissing, c.NumExtra, c.NumChanged)
}

func checkTables(tables []report.Table) error {
	verdicts := []report.Verdict{"", report.Verified, report.Balanced, report.Mismatch, report.Failure}
	var reads, fates []int64
	for i := range tables {
		t := &tables[i]
		if !slices.Contains(verdicts, t.Verdict) {
			return errors.New("a table's verdict must be VERIFIED, BALANCED, MISMATCH or FAILED")
		}
		reads = append(reads, t.NumReads)
		fates = append(fates, t.NumWrites, t.NumErrors, t.NumFiltered)
	}
	return cmp.Or(
		checkSum("the tables' numReads", reads...),
		checkSum("the tables' numWrites, numErrors and numFiltered", fates...))
}
