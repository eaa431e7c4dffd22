package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A logDecoder turns the messages of pgoutput into changes.
type logDecoder struct {
	log     *changeLog
	request *connector.LogRequest
	out     *connector.ChangeQueue
	// tables has the index of the table that each leaf belongs to.
	tables map[string]int
	// layouts has nil for a relation whose changes are not wanted.
	layouts map[uint32]*layout
	values  textDecoder

	marked        pglogrepl.LSN
	inTransaction bool
}

// A layout says where a relation's messages have the columns that are wanted.
type layout struct {
	table int
	// places has -1 for a column that the log leaves out.
	places []int
	types  []*record.Type
	// lacksOld, if set, is why its updates and deletes cannot be given.
	lacksOld error
}

func newLogDecoder(l *changeLog, request *connector.LogRequest, out *connector.ChangeQueue) *logDecoder {
	d := &logDecoder{log: l, request: request, out: out, tables: map[string]int{}, layouts: map[uint32]*layout{}}
	d.values = textDecoder{moneyScale: l.moneyScale, longFloats: l.version < version12}
	for i := range l.tables {
		for _, leaf := range l.tables[i].leaves {
			d.tables[leaf.id] = i
		}
	}
	d.mark(pglogrepl.LSN(request.From.Offset), time.Time{})
	return d
}

// mark never goes back, although the server starts to read its log before the position that it was asked for.
func (d *logDecoder) mark(lsn pglogrepl.LSN, at time.Time) {
	d.marked = max(d.marked, lsn)
	d.out.Mark(d.log.at(d.marked), at)
}

func (d *logDecoder) markIdle(lsn pglogrepl.LSN) {
	if !d.inTransaction {
		d.mark(lsn, time.Time{})
	}
}

func (d *logDecoder) decode(ctx context.Context, data []byte) error {
	message, err := pglogrepl.Parse(data)
	if err != nil {
		return fmt.Errorf("reading the log: %w", err)
	}
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		d.inTransaction = true
		d.mark(m.FinalLSN, m.CommitTime)
	case *pglogrepl.CommitMessage:
		d.inTransaction = false
		d.mark(m.TransactionEndLSN, m.CommitTime)
	case *pglogrepl.RelationMessage:
		d.layouts[m.RelationID], err = d.layoutOf(ctx, m)
	case *pglogrepl.InsertMessage:
		err = d.add(ctx, connector.Insert, m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		err = d.add(ctx, connector.Update, m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		err = d.add(ctx, connector.Delete, m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		err = d.truncate(ctx, m.RelationIDs)
	}
	return err
}

// layoutOf has the tables described again if the message shows something new. Anything that is still unknown then
// has since been dropped.
func (d *logDecoder) layoutOf(ctx context.Context, m *pglogrepl.RelationMessage) (*layout, error) {
	index, known := d.tables[strconv.FormatUint(uint64(m.RelationID), 10)]
	if !known {
		return nil, d.log.checkSignature(ctx)
	}
	t, wanted := &d.log.tables[index], &d.request.Tables[index]
	if wanted.Was == nil {
		return nil, nil
	}
	isNew := func(c *pglogrepl.RelationMessageColumn) bool { return t.types[c.Name] == typeID{} }
	if slices.ContainsFunc(m.Columns, isNew) {
		if err := d.log.checkSignature(ctx); err != nil {
			return nil, err
		}
	}
	if d.log.events != nil {
		return d.log.eventLayout(index, wanted.Columns, m)
	}
	l := d.log.layOut(index, wanted.Columns, m)
	for i, name := range wanted.Columns {
		if why := t.unlike(m, name, l.places[i]); why != "" {
			return nil, fmt.Errorf("%w: %s %s", connector.ErrUnfollowable, t.Definition.Name, why)
		}
	}
	return l, nil
}

// layOut finds some of a table's columns in a message, and checks nothing.
func (l *changeLog) layOut(table int, columns []string, m *pglogrepl.RelationMessage) *layout {
	laid, described := &layout{table: table}, l.source.Tables[table].Columns
	for _, name := range columns {
		place := slices.IndexFunc(m.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == name })
		column := slices.IndexFunc(described, func(c sqldb.TableColumn) bool { return c.Name == name })
		laid.places, laid.types = append(laid.places, place), append(laid.types, &described[column].Type)
	}
	return laid
}

// unlike says how a message's column, which is at a place, differs from the table's. It returns "" if it does not.
func (t *loggedTable) unlike(m *pglogrepl.RelationMessage, name string, place int) string {
	const inIdentity = 1
	switch {
	case slices.Contains(t.Unlogged, name):
		return ""
	case place < 0:
		return "has lost its column " + name
	}
	column := m.Columns[place]
	switch names := t.key == nil || slices.Contains(t.key, name); {
	case t.types[name] != typeID{column.DataType, column.TypeModifier}:
		return "has another type for its column " + name
	case names && column.Flags&inIdentity == 0:
		return "has another replica identity"
	}
	return ""
}

func (d *logDecoder) add(ctx context.Context, kind connector.ChangeKind, relation uint32, old, row *pglogrepl.TupleData) error {
	l, described := d.layouts[relation]
	if !described {
		return errMalformedRow
	}
	if l == nil {
		return nil
	}
	if l.lacksOld != nil && kind != connector.Insert {
		return l.lacksOld
	}
	change := connector.Change{Kind: kind, Table: l.table}
	var before, after connector.RowImage
	if old != nil {
		before = func(out *connector.Emitter) error { return d.emit(l, old, out) }
	}
	if row != nil {
		change.Unchanged = l.fillUnchanged(old, row)
		after = func(out *connector.Emitter) error { return d.emit(l, row, out) }
	}
	return d.out.Add(ctx, change, before, after)
}

// fillUnchanged gives a row the large values that it leaves out, if the old row has them. It lists the others.
func (l *layout) fillUnchanged(old, row *pglogrepl.TupleData) (unchanged []int) {
	for i, place := range l.places {
		switch {
		case place < 0 || row.Columns[place].DataType != pglogrepl.TupleDataTypeToast:
		case old != nil && old.Columns[place].DataType == pglogrepl.TupleDataTypeText:
			row.Columns[place] = old.Columns[place]
		default:
			unchanged = append(unchanged, i)
		}
	}
	return unchanged
}

func (d *logDecoder) emit(l *layout, row *pglogrepl.TupleData, out *connector.Emitter) error {
	for i, place := range l.places {
		switch {
		case place >= len(row.Columns):
			return errMalformedRow
		case place < 0 || row.Columns[place].DataType != pglogrepl.TupleDataTypeText:
			out.AddNumber(record.Null, 0)
		default:
			d.values.decode(l.types[i], row.Columns[place].Data, out)
		}
	}
	return nil
}

// truncate cannot tell which rows have gone if only some of a table's partitions are emptied.
func (d *logDecoder) truncate(ctx context.Context, relations []uint32) error {
	emptied := make([]int, len(d.log.tables))
	for _, relation := range relations {
		if l := d.layouts[relation]; l != nil {
			emptied[l.table]++
		}
	}
	for table, leaves := range emptied {
		if leaves == 0 {
			continue
		}
		change := connector.Change{Kind: connector.Truncate, Table: table}
		if leaves < len(d.log.tables[table].leaves) {
			change.Kind = connector.Untold
		}
		if err := d.out.Add(ctx, change, nil, nil); err != nil {
			return err
		}
	}
	return nil
}
