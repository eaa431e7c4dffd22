package connector

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A ColumnChoice picks and renames the columns of each table. The zero value takes them all as they are.
type ColumnChoice struct {
	// Keep has entries of the form COLUMN or NEW=COLUMN. Exclude has those of the form COLUMN or TABLE.COLUMN.
	Keep, Exclude []string
}

// A ChosenColumn is the place of a column in its source, and its name in the target.
type ChosenColumn struct {
	Index int
	Name  string
}

// Given reports whether it changes anything.
func (c *ColumnChoice) Given() bool { return len(c.Keep)+len(c.Exclude) > 0 }

// Identify adds the choice to the identity of a reader.
func (c *ColumnChoice) Identify(id *Identity) {
	if c.Given() {
		id.Add("columns", c.Keep...)
		id.Add("excluded columns", slices.Sorted(slices.Values(c.Exclude))...)
	}
}

// Renamed returns both names of each column that is given a new one.
func (c *ColumnChoice) Renamed() (names []string) {
	for _, entry := range c.Keep {
		if to, from, renames := strings.Cut(entry, "="); renames {
			names = append(names, to, from)
		}
	}
	return names
}

// Excludes reports whether a table's column is left out by name.
func (c *ColumnChoice) Excludes(table, column string) bool {
	return slices.ContainsFunc(c.Exclude, func(entry string) bool { return NamesColumn(entry, table, column) })
}

// NamesColumn reports whether an entry of the form COLUMN or TABLE.COLUMN means a column.
func NamesColumn(entry, table, column string) bool {
	return strings.EqualFold(entry, column) || strings.EqualFold(entry, table+"."+column)
}

// Apply returns the chosen ones of a table's columns.
func (c *ColumnChoice) Apply(table string, names []string) (chosen []ChosenColumn, _ error) {
	for _, entry := range c.Keep {
		to, from, renames := strings.Cut(entry, "=")
		if whole := record.IndexOfName(names, entry); whole >= 0 {
			chosen = append(chosen, ChosenColumn{whole, names[whole]})
			continue
		}
		index := record.IndexOfName(names, from)
		if !renames || index < 0 || to == "" {
			return nil, fmt.Errorf("--columns names %s, but %s has no such column; it has %s", entry, table, strings.Join(names, ", "))
		}
		chosen = append(chosen, ChosenColumn{index, to})
	}
	for i := 0; i < len(names) && len(c.Keep) == 0; i++ {
		chosen = append(chosen, ChosenColumn{i, names[i]})
	}
	chosen = slices.DeleteFunc(chosen, func(column ChosenColumn) bool { return c.Excludes(table, names[column.Index]) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("--exclude-columns leaves no column of %s", table)
	}
	return chosen, nil
}

// CheckExclusions fails if an excluded column is in none of the tables. A mistyped name would let through what it
// was meant to keep back.
func (c *ColumnChoice) CheckExclusions(columnsOf map[string][]string) error {
	for _, entry := range c.Exclude {
		found := false
		for table, names := range columnsOf {
			found = found || slices.ContainsFunc(names, func(name string) bool { return NamesColumn(entry, table, name) })
		}
		if !found {
			return fmt.Errorf("--exclude-columns names %s, but neither end has such a column", entry)
		}
	}
	return nil
}

// Mentions reports whether SQL has a column's name as a word.
func Mentions(sql, column string) bool {
	last := column[strings.LastIndexByte(column, '.')+1:] // a name with a dot may be quoted in parts
	return regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(strings.Trim(last, "`\"")) + `(\W|$)`).MatchString(sql)
}
