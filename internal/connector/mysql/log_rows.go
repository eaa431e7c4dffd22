package mysql

import (
	"context"
	"fmt"
	"slices"

	binlog "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A layout says where the events of a table have the columns that are wanted.
type layout struct {
	// logged are the types of all the columns, as the log has them.
	logged  []byte
	places  []int
	columns []loggedColumn
}

func (d *logDecoder) addRows(ctx context.Context, e *replication.RowsEvent) error {
	table, wanted := d.tableOf(e.Table)
	if !wanted {
		return nil
	}
	l, err := d.layoutOf(table, e.Table)
	if err != nil {
		return err
	}
	partial := func(skipped []int) bool { return len(skipped) > 0 }
	if slices.ContainsFunc(e.SkippedColumns, partial) || e.Type() == replication.EnumRowsEventTypeUnknown {
		return d.unfollowable(table, "was changed by a session whose binlog_row_image or binlog_row_value_options leaves values out of the log")
	}
	const noForeignKeyChecks = 2
	change := connector.Change{Table: table, Cascades: e.Flags&noForeignKeyChecks == 0}
	for rows := e.Rows; len(rows) > 0 && err == nil; rows = rows[1:] {
		first := rows[0]
		image := func(out *connector.Emitter) error { return d.values.emit(ctx, l, first, out) }
		switch e.Type() {
		case replication.EnumRowsEventTypeInsert:
			change.Kind = connector.Insert
			err = d.add(ctx, change, nil, image)
		case replication.EnumRowsEventTypeDelete:
			change.Kind = connector.Delete
			err = d.add(ctx, change, image, nil)
		default:
			change.Kind, rows = connector.Update, rows[1:]
			second := rows[0]
			err = d.add(ctx, change, image, func(out *connector.Emitter) error { return d.values.emit(ctx, l, second, out) })
		}
	}
	return err
}

func (d *logDecoder) unfollowable(table int, why string) error {
	return fmt.Errorf("%w: %s %s", connector.ErrUnfollowable, d.log.tables[table].definition.Name, why)
}

func (d *logDecoder) layoutOf(table int, m *replication.TableMapEvent) (*layout, error) {
	if l := d.layouts[table]; l != nil && slices.Equal(l.logged, m.ColumnType) {
		return l, nil
	}
	t, wanted := &d.log.tables[table], &d.request.Tables[table]
	names := t.namesInLog(wanted.Was, m)
	l := &layout{logged: slices.Clone(m.ColumnType)}
	for _, name := range wanted.Columns {
		place := slices.Index(names, name)
		if place < 0 && d.log.forEvents && len(names) == int(m.ColumnCount)-t.hidden {
			l.places, l.columns = append(l.places, place), append(l.columns, loggedColumn{})
			continue
		}
		if place < 0 {
			return nil, d.unfollowable(table, fmt.Sprintf("has %d columns in the log, and it is not known which is %s", m.ColumnCount, name))
		}
		described := slices.IndexFunc(t.Columns, func(c sqldb.TableColumn) bool { return c.Name == name })
		column := newLoggedColumn(&t.Columns[described].Type)
		if !column.mayBeLoggedAs(m.ColumnType[place]) {
			return nil, d.unfollowable(table, "has another type for its column "+name+" in the log")
		}
		l.places, l.columns = append(l.places, place), append(l.columns, column)
	}
	d.layouts[table] = l
	return l, nil
}

// namesInLog returns those of an event's first columns. The log has them only under binlog_row_metadata=FULL. But the
// table can only have gained columns since it was as given, so their number tells, unless several were put in the middle.
func (t *loggedTable) namesInLog(was *connector.TableDefinition, m *replication.TableMapEvent) []string {
	if names := m.ColumnNameString(); len(names) > 0 {
		return names
	}
	before, now := was.ColumnNames(), t.definition.ColumnNames()
	switch count := int(m.ColumnCount) - t.hidden; {
	case count == len(now):
		return now
	case count == len(before), count > len(before) && count < len(now) && slices.Equal(before, now[:len(before)]):
		return before
	}
	return nil
}

// loggedTypes has the ways in which the log may have the types whose values would be misread in any other.
var loggedTypes = map[string][]byte{
	"tinyint":   {binlog.MYSQL_TYPE_TINY},
	"smallint":  {binlog.MYSQL_TYPE_SHORT},
	"mediumint": {binlog.MYSQL_TYPE_INT24},
	"int":       {binlog.MYSQL_TYPE_LONG},
	"bigint":    {binlog.MYSQL_TYPE_LONGLONG},
	"decimal":   {binlog.MYSQL_TYPE_NEWDECIMAL},
	"float":     {binlog.MYSQL_TYPE_FLOAT},
	"double":    {binlog.MYSQL_TYPE_DOUBLE},
	"bit":       {binlog.MYSQL_TYPE_BIT},
	"year":      {binlog.MYSQL_TYPE_YEAR},
	"date":      {binlog.MYSQL_TYPE_DATE},
	"time":      {binlog.MYSQL_TYPE_TIME2, binlog.MYSQL_TYPE_TIME},
	"datetime":  {binlog.MYSQL_TYPE_DATETIME2, binlog.MYSQL_TYPE_DATETIME},
	"timestamp": {binlog.MYSQL_TYPE_TIMESTAMP2, binlog.MYSQL_TYPE_TIMESTAMP},
}

// stringTypes are the ways in which the log has all the others.
var stringTypes = []byte{
	binlog.MYSQL_TYPE_STRING, binlog.MYSQL_TYPE_VARCHAR, binlog.MYSQL_TYPE_VAR_STRING, binlog.MYSQL_TYPE_BLOB,
	binlog.MYSQL_TYPE_JSON, binlog.MYSQL_TYPE_GEOMETRY, binlog.MYSQL_TYPE_VECTOR,
}

func (c *loggedColumn) mayBeLoggedAs(logged byte) bool {
	if ways, known := loggedTypes[c.base]; known {
		return slices.Contains(ways, logged)
	}
	return slices.Contains(stringTypes, logged)
}
