package connector

import (
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
)

// MaxTables is the most tables that one job may copy.
const MaxTables = 10_000

// A TableChoice picks some of the tables of a database or a folder. The zero value is no choice.
type TableChoice struct {
	// Names are taken as they are. Patterns and Exclude are globs on table or schema.table.
	Names, Patterns, Exclude []string
}

// A ListedTable is one that a choice may pick.
type ListedTable struct {
	Schema, Name string
	// Current is set if its schema is the one that a name without a schema means.
	Current bool
}

// Given reports whether it is a choice.
func (c *TableChoice) Given() bool { return len(c.Names)+len(c.Patterns) > 0 }

// Check fails if a pattern is malformed.
func (c *TableChoice) Check() error {
	for _, pattern := range slices.Concat(c.Patterns, c.Exclude) {
		if _, err := matches(pattern, ""); err != nil {
			return fmt.Errorf("the pattern %q is malformed; write \\[ for a bracket that is part of a name", pattern)
		}
	}
	return nil
}

// Identify adds the choice to the identity of a reader, whatever the order in which it was given.
func (c *TableChoice) Identify(id *Identity) {
	if !c.Given() {
		return
	}
	id.Add("tables", slices.Sorted(slices.Values(c.Names))...)
	id.Add("patterns", slices.Sorted(slices.Values(c.Patterns))...)
	id.Add("exclude", slices.Sorted(slices.Values(c.Exclude))...)
}

// Picks reports whether a pattern matches a table that is not excluded.
func (c *TableChoice) Picks(t ListedTable) bool {
	return slices.ContainsFunc(c.Patterns, t.Matches) && !c.Excludes(t)
}

// Excludes reports whether a table is left out. There, a pattern without a schema applies in every schema.
func (c *TableChoice) Excludes(t ListedTable) bool {
	t.Current = true
	return slices.ContainsFunc(c.Exclude, t.Matches)
}

// Pick returns the listed tables that the patterns pick. It fails if a pattern matches none.
func (c *TableChoice) Pick(listed []ListedTable) ([]ListedTable, error) {
	for _, pattern := range c.Patterns {
		if !slices.ContainsFunc(listed, func(t ListedTable) bool { return t.Matches(pattern) }) {
			return nil, fmt.Errorf("no table matches the pattern %q", pattern)
		}
	}
	picked := slices.DeleteFunc(slices.Clone(listed), func(t ListedTable) bool { return !c.Picks(t) })
	switch total := len(picked) + len(c.Names); {
	case total == 0:
		return nil, fmt.Errorf("--exclude leaves none of the tables that match %s", strings.Join(c.Patterns, ", "))
	case total > MaxTables:
		return nil, fmt.Errorf("%d tables are chosen, and the limit for one command is %d", total, MaxTables)
	}
	return picked, nil
}

// Choose returns in order the names of the tables that are named or picked, among some that have no schema.
// It warns of each exclusion that matches none of those in a place.
func (c *TableChoice) Choose(listed []ListedTable, place string, log *slog.Logger) ([]string, error) {
	picked, err := c.Pick(listed)
	if err != nil {
		return nil, err
	}
	for _, pattern := range c.IdleExclusions(listed) {
		log.Warn(fmt.Sprintf("--exclude %s matches no table of %s", pattern, place))
	}
	names := slices.Clone(c.Names)
	for _, table := range picked {
		names = append(names, table.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// IdleExclusions returns the patterns that exclude none of the listed tables, and so may be mistyped.
func (c *TableChoice) IdleExclusions(listed []ListedTable) []string {
	return slices.DeleteFunc(slices.Clone(c.Exclude), func(pattern string) bool {
		one := TableChoice{Exclude: []string{pattern}}
		return slices.ContainsFunc(listed, one.Excludes)
	})
}

// Matches takes a pattern with a dot for one on schema.table, or for the name of a table that has a dot.
func (t ListedTable) Matches(pattern string) bool {
	if whole, _ := matches(pattern, t.Name); whole && t.Current {
		return true
	}
	schema, name, qualified := strings.Cut(pattern, ".")
	inSchema, _ := matches(schema, t.Schema)
	named, _ := matches(name, t.Name)
	return qualified && t.Schema != "" && inSchema && named
}

// matches is [path.Match] for names, in which a slash is nothing special.
func matches(pattern, name string) (bool, error) {
	return path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
}
