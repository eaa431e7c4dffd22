package humanize

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// A DirtyCSV writes dirty rows as CSV, for a spreadsheet or for waybill copy.
type DirtyCSV struct {
	// Guarded counts the rows that were given an apostrophe, and Masked those that may have had a password.
	Guarded, Masked int64

	// out keeps its first error for Flush.
	out    *bufio.Writer
	layout DirtyLayout
}

// A DirtyLayout is what a [DirtyCSV] has on each line.
type DirtyLayout int

// The layouts. Those without reasons leave out the rows that were sent cut, as they have no place to mark them.
const (
	// ExactValues can be loaded again.
	ExactValues DirtyLayout = iota
	// SafeValues has no formula.
	SafeValues
	// SafeValuesWithReasons starts each line with the row's position, column and reason.
	SafeValuesWithReasons
)

// NewDirtyCSV starts a file with its header, if that has any name.
func NewDirtyCSV(to io.Writer, layout DirtyLayout, columns []string) *DirtyCSV {
	c := &DirtyCSV{out: bufio.NewWriter(to), layout: layout}
	if layout == SafeValuesWithReasons {
		columns = slices.Concat([]string{"position", "column", "reason"}, columns)
	}
	header := make([]*string, len(columns))
	for i := range columns {
		header[i] = &columns[i]
	}
	if len(header) > 0 {
		_ = c.writeLine(header)
	}
	return c
}

// Write adds a row.
func (c *DirtyCSV) Write(row *report.DirtyRow) error {
	if row.IsCut() && c.layout != SafeValuesWithReasons {
		return nil
	}
	if c.layout != ExactValues && anyValue(row, IsFormula) {
		c.Guarded++
	}
	if anyValue(row, isMasked) {
		c.Masked++
	}
	if c.layout != SafeValuesWithReasons {
		return c.writeLine(row.Values)
	}
	reason := row.Reason
	if row.IsCut() {
		reason = report.CutMark + " " + reason
	}
	return c.writeLine(slices.Concat([]*string{&row.Position, &row.Column, &reason}, row.Values))
}

// Flush ends the file.
func (c *DirtyCSV) Flush() error { return c.out.Flush() }

func (c *DirtyCSV) writeLine(fields []*string) error {
	_, err := c.out.WriteString(CSVLine(c.layout == ExactValues, fields...))
	return err
}

func isMasked(text string) bool { return strings.Contains(text, "***") }

func anyValue(row *report.DirtyRow, is func(string) bool) bool {
	return slices.ContainsFunc(row.Values, func(value *string) bool { return value != nil && is(*value) })
}
