package sqldb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// mostCascadeDepth is InnoDB's, which fails a statement whose cascades go any deeper.
const mostCascadeDepth = 15

// An effect is what happens to some rows: they get the values of some columns, by their places. If it is nil they are deleted.
type effect map[int]record.Value

// on returns what a foreign key makes of its parent's effect. acts is false if it makes nothing of it.
func (e effect) on(child *connector.ChildTable) (result effect, acts bool) {
	action := child.OnDelete
	if e != nil {
		action = child.OnUpdate
	}
	if action == "" || e == nil && action == connector.ActionCascade {
		return nil, action != ""
	}
	result, acts = effect{}, e == nil
	for i, column := range child.Columns {
		v, changed := e[child.ParentColumns[i]]
		acts = acts || changed
		switch {
		case action == connector.ActionSetNull:
			result[column] = record.Value{}
		case changed:
			result[column] = v
		}
	}
	return result, acts
}

func (c *changeTx) Cascade(ctx context.Context, table int, before, after []record.Value) error {
	var own effect
	if after != nil {
		own = effect{}
	}
	for i, v := range after {
		if !v.Equal(before[i]) {
			own[i] = v
		}
	}
	for _, child := range c.tables[table].Children {
		result, acts := own.on(&child)
		if !acts {
			continue
		}
		var terms []string
		for i, field := range c.tables[child.Table].fieldsAt(child.Columns) {
			terms = append(terms, field.Quoted+" = "+c.own.spell(before[child.ParentColumns[i]]))
		}
		if err := c.spread(ctx, c.tables[child.Table], strings.Join(terms, " AND "), result, 1); err != nil {
			return c.own.classify(err)
		}
	}
	return nil
}

// spread has an effect on the rows that meet a condition. Their children come first, since it is by those rows that they are found.
func (c *changeTx) spread(ctx context.Context, t *replicaTable, condition string, e effect, depth int) error {
	from := t.table.Name + t.where(condition)
	if len(t.Children) > 0 {
		rows, err := c.conn.Query(ctx, "SELECT 1 FROM "+from+" LIMIT 1")
		if err != nil || len(rows) == 0 {
			return err
		}
	}
	for _, child := range t.Children {
		result, acts := e.on(&child)
		if !acts || depth == mostCascadeDepth {
			continue
		}
		next := c.tables[child.Table]
		// DISTINCT keeps the inner query apart, as MySQL lets no statement read the table that it changes.
		referring := fmt.Sprintf("(%s) IN (SELECT * FROM (SELECT DISTINCT %s FROM %s) parents)",
			strings.Join(quotedNames(next.fieldsAt(child.Columns)), ", "),
			strings.Join(quotedNames(t.fieldsAt(child.ParentColumns)), ", "), from)
		if err := c.spread(ctx, next, referring, result, depth+1); err != nil {
			return err
		}
	}
	if e == nil {
		return c.conn.Exec(ctx, "DELETE FROM "+from)
	}
	return c.conn.Exec(ctx, "UPDATE "+t.table.Name+" SET "+t.assignmentsOf(e)+t.where(condition))
}

// assignmentsOf also names each column of times, or MySQL might set it to now, which a cascade does not.
func (t *replicaTable) assignmentsOf(e effect) string {
	var assignments []string
	for _, field := range t.fieldsAt(slices.Sorted(maps.Keys(e))) {
		assignments = append(assignments, field.Quoted+" = "+t.db.spell(e[field.Index]))
	}
	for _, field := range t.plan.Fields {
		if _, set := e[field.Index]; !set && field.Type.Kind.Temporal() {
			assignments = append(assignments, field.Quoted+" = "+field.Quoted)
		}
	}
	return strings.Join(assignments, ", ")
}
