package sqldb

import (
	"context"
	"errors"
	"regexp"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/schema"
)

const namePattern = "(?:[\\pL\\d_$.]|\"[^\"]+\"|`[^`]+`|\\[[^]]+])+"

var (
	nameInSQL = regexp.MustCompile(namePattern)
	// commentInSQL has a string as its first group, so that what looks like a comment in one is kept.
	commentInSQL = regexp.MustCompile(`(?s)('[^']*')|--[^\n]*|/\*[^!].*?\*/`)
	// changeInSQL finds the part of a statement that may name the tables which it changes, but not the head of a trigger.
	changeInSQL = regexp.MustCompile(`(?is)\b(?:delete(?:\s+from)?|update|truncate|merge\s+into)\s+(?:(?:on|to)\s+` + namePattern + `)?` +
		`(.*?)(?:;|$|\b(?:where|set|insert|into|then|begin|select|when)\b)`)
)

// TriggersOf makes links of catalog rows that have a table's schema and name, and the name and the text of something that
// runs when its rows are deleted. There is one for each word that may be a table which the text changes.
func TriggersOf(rows [][]string) (links []Link) {
	for _, row := range rows {
		parent := schema.Name{Schema: row[0], Name: row[1]}
		for _, change := range changeInSQL.FindAllStringSubmatch(commentInSQL.ReplaceAllString(row[3], "$1"), -1) {
			for _, word := range nameInSQL.FindAllString(change[1], -1) {
				links = append(links, Link{Kind: Trigger, Name: row[2], Parent: parent, Child: schema.Name{Name: word}})
			}
		}
	}
	return links
}

// resolveTriggers keeps the triggers of the job's tables that name a table, a partition or a view, and spells that as the
// catalog does.
func (g *linkGraph) resolveTriggers(ctx context.Context, conn Conn, dialect Dialect) error {
	var resolved []Link
	for _, link := range g.links {
		if link.Kind != Trigger {
			resolved = append(resolved, link)
			continue
		}
		if g.place(link.Parent) < 0 {
			continue
		}
		names, name := newNamer(dialect, false), config.Phrase{Text: link.Child.Name}
		table, err := names.table(ctx, conn, Quote(link.Parent.Schema, `"`), name)
		if errors.Is(err, connector.ErrNoTable) {
			table, err = names.table(ctx, conn, "", name)
		}
		if err == nil {
			link.Child = table.ID
			resolved = append(resolved, link)
		} else if dialect.Transient(err) {
			return err
		}
	}
	g.links = resolved
	return nil
}
