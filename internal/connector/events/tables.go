package events

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// A pattern is one entry of a job's tables.
type pattern struct {
	config.Phrase
	// expression is nil if it is only a name.
	expression *regexp.Regexp
}

// patterns are all the entries.
type patterns []pattern

func parseNames(n config.Node) (all patterns) {
	for _, name := range n.Phrases() {
		all = append(all, pattern{Phrase: name})
	}
	if all == nil && n.Set() {
		n.Fail("names no table")
	}
	return all
}

// parsePatterns reads binlogreader's, which match the whole of database.table in any case.
func parsePatterns(n config.Node, database string) (all patterns) {
	prefix := ".*"
	if database != "" {
		prefix = regexp.QuoteMeta(database)
	}
	entries, filter := n.Get("table").Phrases(), n.Get("filter").Phrase()
	for i := range entries {
		if !strings.Contains(entries[i].Text, ".") {
			entries[i].Text = prefix + `\.` + entries[i].Text
		}
	}
	if entries == nil && filter.Text == "" {
		filter = config.Phrase{Text: prefix + `\..*`, Place: n.Get("table").Place}
	}
	if entries == nil {
		entries = []config.Phrase{filter}
	}
	for _, entry := range entries {
		for text := range strings.SplitSeq(entry.Text, ",") {
			text = strings.TrimSpace(text)
			expression, err := regexp.Compile("(?i)^(?:" + text + ")$")
			switch {
			case err != nil:
				n.FailAt(entry.Place, "%s is not a regular expression that waybill can read: %v", text, err)
			case text != "":
				all = append(all, pattern{config.Phrase{Text: text, Place: entry.Place}, expression})
			}
		}
	}
	if all == nil {
		n.FailAt(entries[0].Place, "names no table")
	}
	return all
}

func (p pattern) matches(table connector.ListedTable) bool {
	whole := table.Schema + "." + table.Name
	if p.expression == nil {
		return p.Text == whole || table.Current && p.Text == table.Name
	}
	return p.expression.MatchString(whole) || strings.Replace(p.Text, `\.`, ".", 1) == whole // as a name may have a $
}

func (all patterns) match(table connector.ListedTable) bool {
	return slices.ContainsFunc(all, func(p pattern) bool { return p.matches(table) })
}

// pick fails if a pattern matches no table, since a misspelt one would give no events and no sign of that.
func (all patterns) pick(listed []connector.ListedTable) (picked []connector.ListedTable, _ error) {
	for _, p := range all {
		if !slices.ContainsFunc(listed, p.matches) {
			return nil, p.Place.Errorf("no table that the account can see matches %s", p.Text)
		}
	}
	for _, table := range listed {
		if all.match(table) {
			picked = append(picked, table)
		}
	}
	if len(picked) > connector.MaxTables {
		return nil, all[0].Place.Errorf("%d tables are chosen, and the limit for one job is %d", len(picked), connector.MaxTables)
	}
	return picked, nil
}

// texts are in order, so that the job stays the same if its entries are moved.
func (all patterns) texts() (texts []string) {
	for _, p := range all {
		texts = append(texts, p.Text)
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}
