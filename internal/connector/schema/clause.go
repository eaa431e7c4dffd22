package schema

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A Clause is a piece of a statement, or a whole one.
type Clause struct {
	SQL string
	// Kind is empty if the table cannot do without it. Otherwise Kind and Name are those of its omission,
	// and Else, if set, takes its place.
	Kind, Name, Else string
	// Off is set while it is left out, and Refusal once the target has refused it.
	Off     bool
	Refusal string
}

// Required returns a clause that the table cannot do without.
func Required(sql string) *Clause { return &Clause{SQL: sql} }

func (c *Clause) String() string {
	if c.Off {
		return c.Else
	}
	return c.SQL
}

// Omission words a clause that was refused.
func (c *Clause) Omission() connector.Omission {
	reason := "the target refused it: " + c.Refusal
	if c.Else != "" {
		reason += "; it has " + c.Else + " instead"
	}
	return connector.Omission{Kind: c.Kind, Name: c.Name, Reason: reason}
}

func spelled(clauses []*Clause) (texts []string) {
	for _, clause := range clauses {
		if text := clause.String(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Statements returns those that create the table and its partitions, under a quoted name.
func (d *Draft) Statements(name string) []string {
	var lines []string
	for _, line := range d.Lines {
		if words := spelled(line); words != nil {
			lines = append(lines, "\n  "+strings.Join(words, " "))
		}
	}
	table := "CREATE " + d.Modifier + "TABLE " + name + " (" + strings.Join(lines, ",") + "\n)"
	statements := []string{strings.Join(append([]string{table}, spelled(d.Options)...), " ")}
	if d.Verbatim != "" && !slices.ContainsFunc(d.Optional(), func(c *Clause) bool { return c.Off }) {
		statements[0] = d.Verbatim
	}
	for _, partition := range d.Partitions {
		statements = append(statements, partition.Statements(d.Quote(partition.Name))...)
	}
	return append(statements, spelled(d.After)...)
}

// Optional returns the clauses that the table can do without, each after those that it may need.
func (d *Draft) Optional() []*Clause {
	var all []*Clause
	for _, partition := range d.Partitions {
		all = append(all, partition.Optional()...)
	}
	seen := map[*Clause]bool{}
	all = slices.DeleteFunc(slices.Concat(all, d.Options, slices.Concat(d.Lines...), d.After), func(c *Clause) bool {
		defer func() { seen[c] = true }()
		return c.Kind == "" || seen[c]
	})
	rank := func(c *Clause) int {
		order := []string{"table option", "type", "collation", "not null", string(PrimaryKey), string(UniqueKey), string(Index)}
		if i := slices.Index(order, c.Kind); i >= 0 {
			return i
		}
		return len(order)
	}
	slices.SortStableFunc(all, func(a, b *Clause) int { return rank(a) - rank(b) })
	return all
}

// Spell joins the clauses of one line.
func Spell(line []*Clause) string { return strings.Join(spelled(line), " ") }
