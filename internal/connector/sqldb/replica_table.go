package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A replicaTable spells the statements that change one table of a replica.
type replicaTable struct {
	*target
	connector.ReplicaTable
	replicator Replicator
	// identity has the written fields by which a row is found.
	identity []Field
	// loader is nil until rows are added.
	loader Loader
}

func (r *replica) Bind(ctx context.Context, tables []connector.ReplicaTable) (_ []connector.ReplicaInfo, err error) {
	r.unbind()
	r.conn, err = r.own.borrow(ctx)
	if err != nil {
		return nil, err
	}
	r.tables = make([]*replicaTable, len(tables))
	infos := make([]connector.ReplicaInfo, len(tables))
	for i, table := range tables {
		if table.Columns == nil {
			continue
		}
		r.tables[i] = &replicaTable{target: r.targets[i], ReplicaTable: table, replicator: r.conn.(Replicator)}
		infos[i], err = r.tables[i].open(ctx)
		if err != nil {
			return nil, err
		}
	}
	return infos, nil
}

// unbind closes the connection, which ends any transaction.
func (r *replica) unbind() {
	for _, t := range r.tables {
		if t != nil && t.loader != nil {
			t.loader.Close()
		}
	}
	if r.conn != nil {
		_ = r.conn.Close() // all that counts has been committed
	}
	r.conn, r.tables = nil, nil
}

func (t *replicaTable) open(ctx context.Context) (connector.ReplicaInfo, error) {
	opened, err := t.Open(ctx, "", t.Columns)
	if err != nil {
		return connector.ReplicaInfo{}, err
	}
	t.plan.Mode = Insert
	t.plan.AvoidBulk.Store(true) // a bulk load that fails may take the transaction with it
	info := connector.ReplicaInfo{Columns: opened.Columns, Computed: slices.Repeat([]bool{true}, len(opened.Columns))}
	for _, field := range t.plan.Fields {
		info.Computed[field.Index] = false
	}
	all, err := t.AllColumns(ctx)
	info.Wider = len(all) > len(t.plan.Fields)
	t.identity = t.plan.Fields
	if t.Key != nil {
		t.identity = t.fieldsAt(t.Key)
	}
	return info, err
}

func (t *replicaTable) fieldsAt(places []int) []Field {
	fields := make([]Field, len(places))
	for i, place := range places {
		fields[i] = Field{Column: &t.columns[place], Quoted: t.db.dialect.QuoteName(t.columns[place].Name), Index: place}
	}
	return fields
}

// where limits a condition to the table's own rows.
func (t *replicaTable) where(condition string) string {
	if t.withoutChildren == "" {
		return " WHERE " + condition
	}
	return " WHERE (" + condition + ") AND " + t.withoutChildren
}

// plainlyEqual reports whether the server's own equality finds the right row by a column.
func (t *replicaTable) plainlyEqual(field Field) bool {
	switch kind := field.Type.Kind; {
	case t.Key == nil, kind == record.JSON, kind == record.Array, kind == record.Bits, kind.Inexact():
		return false
	default:
		return kind != record.Text || !t.Lacking
	}
}

// whereRow picks one row. Without a key it takes any that is just the same.
func (t *replicaTable) whereRow(row []record.Value) string {
	terms := make([]string, len(t.identity))
	for i, field := range t.identity {
		switch v := row[field.Index]; {
		case v.Kind == record.Null:
			terms[i] = field.Quoted + " IS NULL"
		case t.plainlyEqual(field):
			terms[i] = field.Quoted + " = " + t.db.spell(v)
		default:
			terms[i] = t.replicator.Same(field, t.db.spell(v))
		}
	}
	where := t.where(strings.Join(terms, " AND "))
	if t.Key != nil {
		return where
	}
	return " WHERE " + fmt.Sprintf(t.db.dialect.Traits().OneRow, t.table.Name, strings.TrimPrefix(where, " WHERE "))
}

// deletions returns the statements that remove some rows.
func (t *replicaTable) deletions(rows record.Rows) (statements []string) {
	start := "DELETE FROM " + t.table.Name
	if keys := t.listableKeys(rows); keys != nil {
		for _, condition := range searching(t.db.dialect, quotedNames(t.identity), keys.Rows(0, keys.Len())) {
			statements = append(statements, start+t.where(condition))
		}
		return statements
	}
	values := make([]record.Value, rows.Width())
	for row := range rows.Len() {
		for i := range values {
			values[i] = rows.Value(row, i)
		}
		statements = append(statements, start+t.whereRow(values))
	}
	return statements
}

// listableKeys returns those of some rows, or nil unless one statement can name many.
func (t *replicaTable) listableKeys(rows record.Rows) *record.Batch {
	if t.Key == nil {
		return nil
	}
	keys := record.NewBatch(len(t.Key))
	for row := range rows.Len() {
		for _, field := range t.identity {
			v := rows.Value(row, field.Index)
			if v.Kind == record.Null || !field.Type.Matchable() || !t.plainlyEqual(field) {
				return nil
			}
			keys.Append(v)
		}
	}
	return keys
}

func quotedNames(fields []Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Quoted
	}
	return names
}

// update finds its row only if each column that cannot be set has its value already.
func (t *replicaTable) update(edit *connector.RowEdit) string {
	var assignments []string
	where, settable := t.whereRow(edit.Before), t.plan.Fields[0].Quoted
	for _, field := range t.plan.Fields {
		v := edit.After[field.Index]
		known := t.Key == nil || slices.Contains(t.Key, field.Index)
		insertOnly := slices.ContainsFunc(t.table.Columns, func(c TableColumn) bool { return c.InsertOnly && c.Name == field.Name })
		switch {
		case slices.Contains(edit.Unchanged, field.Index), insertOnly && known && v.Equal(edit.Before[field.Index]):
		case insertOnly && !known:
			where += " AND " + field.Quoted + " = " + t.db.spell(v)
		default:
			assignments = append(assignments, field.Quoted+" = "+t.db.spell(v))
		}
		if !insertOnly {
			settable = field.Quoted
		}
	}
	if assignments == nil {
		assignments = []string{settable + " = " + settable}
	}
	return "UPDATE " + t.table.Name + " SET " + strings.Join(assignments, ", ") + where
}
