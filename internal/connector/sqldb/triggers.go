package sqldb

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
)

const namePattern = "(?:[\\pL\\d_$.]|\"[^\"]+\"|`[^`]+`|\\[[^]]+])+"

var (
	nameInSQL = regexp.MustCompile(namePattern)
	// changeInSQL finds the part of a statement that may name the tables which it changes, but not the head of a trigger.
	changeInSQL = regexp.MustCompile(`(?is)\b(?:delete|update|truncate)\s+(?:(?:on|to)\s+` + namePattern + `)?` +
		`(.*?)(?:;|$|\b(?:where|set|insert|into|then|begin|select)\b)`)
)

// TriggersOf makes links of catalog rows that have a table's schema and name, and the name and the text of something that
// runs when its rows are deleted. There is one for each word that may be a table which the text changes.
func TriggersOf(rows [][]string) (links []Link) {
	for _, row := range rows {
		parent := schema.Name{Schema: row[0], Name: row[1]}
		for _, change := range changeInSQL.FindAllStringSubmatch(row[3], -1) {
			for _, word := range nameInSQL.FindAllString(change[1], -1) {
				var child schema.Name
				for _, part := range SplitOutside(word, '.') {
					child.Schema = child.Name
					child.Name, _ = unquote(part)
				}
				links = append(links, Link{Kind: Trigger, Name: row[2], Parent: parent, Child: child})
			}
		}
	}
	return links
}

// resolveTriggers keeps the links of triggers to tables that exist, and spells those as the catalog does.
func resolveTriggers(links []Link, tables []connector.ListedTable) (resolved []Link) {
	byName := map[string][]schema.Name{}
	for _, table := range tables {
		lower := strings.ToLower(table.Name)
		byName[lower] = append(byName[lower], schema.Name{Schema: table.Schema, Name: table.Name})
	}
	for _, link := range links {
		if link.Kind != Trigger {
			resolved = append(resolved, link)
			continue
		}
		named := byName[strings.ToLower(link.Child.Name)]
		wanted := cmp.Or(link.Child.Schema, link.Parent.Schema)
		inWanted := func(table schema.Name) bool { return strings.EqualFold(table.Schema, wanted) }
		anySchema := link.Child.Schema == "" && !slices.ContainsFunc(named, inWanted)
		for _, table := range named {
			if anySchema || inWanted(table) {
				link.Child = table
				resolved = append(resolved, link)
			}
		}
	}
	return resolved
}
