package events

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A content is what a field holds.
type content uint8

const (
	nothing content = iota
	typeName
	schemaName
	tableName
	keyNames
	eventID
	commitMillis
	commitTime
	logOffset
	logPlace
	// oldRow and newRow are JSON, and wholeEvent has them with the rest.
	oldRow
	newRow
	wholeEvent
	// oldValue and newValue are of one column. ownValue is the new one, or the old one if the event has no other.
	oldValue
	newValue
	ownValue
)

// A field is one column of the events.
type field struct {
	name    string
	content content
	// column is the table's, if it holds a value.
	column string
	// asText is set if the tables differ in that column's type.
	asText bool
}

// A style is what one peer's plugin says of each event besides its rows.
type style struct {
	name   string
	fields []field
	// lowerCase is for the names of types. wrapped is set if an event that is not paved is one field.
	lowerCase, wrapped bool
}

var (
	typeField   = field{name: "type", content: typeName}
	schemaField = field{name: "schema", content: schemaName}
	tableField  = field{name: "table", content: tableName}
	idField     = field{name: "ts", content: eventID}
	rowFields   = []field{{name: "before", content: oldRow}, {name: "after", content: newRow}}
	message     = field{name: "message", content: wholeEvent}

	flinkXBinlog  = style{name: "FlinkX", wrapped: true, fields: []field{typeField, schemaField, tableField, idField}}
	chunJunBinlog = style{name: "ChunJun", fields: []field{
		{name: "database"}, schemaField, tableField, idField, {name: "lsn", content: logPlace},
		{name: "opTime", content: commitMillis}, {name: "primary_key", content: keyNames}, typeField,
	}}
	flinkXWAL = style{name: "FlinkX", lowerCase: true, fields: []field{
		typeField, schemaField, tableField, {name: "lsn", content: logOffset},
		{name: "ts", content: commitMillis}, {name: "ingestion", content: eventID},
	}}
	chunJunWAL = style{name: "ChunJun", fields: []field{schemaField, tableField, idField, {name: "opTime", content: commitTime}, typeField}}
)

func (c content) recordType() record.Type {
	const micros = 6
	switch c {
	case eventID, commitMillis, logOffset:
		return record.Type{Kind: record.Int}
	case commitTime:
		return record.Type{Kind: record.Instant, Scale: micros}
	case oldRow, newRow, wholeEvent:
		return record.Type{Kind: record.JSON}
	}
	return record.Type{Kind: record.Text}
}

// A layout is the fields of a job's rows, each with its column.
type layout struct {
	fields  []field
	columns []record.Column
}

// A sharedColumn stands for those of one name in all the tables.
type sharedColumn struct {
	record.Column
	asText bool
}

func sharedColumns(tables []table) (shared []sharedColumn) {
	places := map[string]int{}
	for i := range tables {
		for _, column := range tables[i].columns {
			place, known := places[column.Name]
			if known {
				shared[place].admit(&column.Type)
				continue
			}
			places[column.Name] = len(shared)
			shared = append(shared, sharedColumn{Column: column})
		}
	}
	return shared
}

// admit widens a column so that it also holds the values of another type.
func (c *sharedColumn) admit(other *record.Type) {
	switch own := &c.Type; {
	case own.Name == other.Name && own.Native == other.Native && own.Kind == other.Kind:
	case own.Kind == other.Kind && slices.Contains([]record.Kind{record.Int, record.Decimal, record.Text, record.Bytes}, own.Kind):
		c.Type = record.Type{Kind: own.Kind}
	default:
		c.Type, c.asText = record.Type{Kind: record.Text}, true
	}
}

func (l *layout) add(f field, t record.Type) {
	l.fields = append(l.fields, f)
	l.columns = append(l.columns, record.Column{Name: f.name, Type: t})
}

func (l *layout) addFields(fields ...field) {
	for _, f := range fields {
		l.add(f, f.content.recordType())
	}
}

func (l *layout) addValues(prefix string, c content, columns []sharedColumn) {
	for _, column := range columns {
		l.add(field{name: prefix + column.Name, content: c, column: column.Name, asText: column.asText}, column.Type)
	}
}

// layOut takes the fields that the writer names, or else all that the peer gives.
func (r *reader) layOut(tables []table, writer *connector.WriterInfo) (*layout, error) {
	for i := range tables {
		if writer.FieldsOf != "" && !strings.EqualFold(tables[i].name, writer.FieldsOf) {
			return nil, writer.ColumnsPlace.Errorf("has only the table %s, but the reader also gives the events of %s; "+
				"sorting events into several tables is not supported, so give each its own job", writer.FieldsOf, tables[i].Definition.Name)
		}
	}
	shared := sharedColumns(tables)
	if len(writer.Fields) > 0 {
		return r.choose(shared, writer)
	}
	l := new(layout)
	if r.style.wrapped && !r.paved && !r.plain {
		l.addFields(message)
		return l, nil
	}
	l.addFields(r.style.fields...)
	switch {
	case r.plain:
		l.addValues("", ownValue, shared)
	case r.paved:
		l.addValues("before_", oldValue, shared)
		l.addValues("after_", newValue, shared)
	default:
		l.addFields(rowFields...)
	}
	for i, name := range record.DistinctNames(record.Names(l.columns)) { // as a table may have a column called type
		l.columns[i].Name = name
	}
	return l, nil
}

// offer returns every field that a writer may name, whatever the job's form. The first of one name counts.
func (r *reader) offer(shared []sharedColumn) *layout {
	other := chunJunBinlog.fields
	if r.wal {
		other = slices.Concat(chunJunWAL.fields, flinkXWAL.fields)
	}
	l := new(layout)
	l.addFields(slices.Concat(r.style.fields, other, rowFields, []field{message})...)
	l.addValues("before_", oldValue, shared)
	l.addValues("after_", newValue, shared)
	l.addValues("", ownValue, shared)
	return l
}

func (r *reader) choose(shared []sharedColumn, writer *connector.WriterInfo) (*layout, error) {
	all, l := r.offer(shared), new(layout)
	names := record.Names(all.columns)
	for _, name := range writer.Fields {
		i := slices.Index(names, name)
		if i < 0 {
			i = record.IndexOfName(names, name)
		}
		if i < 0 {
			own := record.Names(all.columns[:len(r.style.fields)])
			return nil, writer.ColumnsPlace.Errorf("an event has no field %s; it has %s, before, after and message, "+
				"and each column of the tables as before_NAME and after_NAME", name, strings.Join(own, ", "))
		}
		l.add(all.fields[i], all.columns[i].Type)
	}
	return l, r.checkPlainNames(l, shared, writer.ColumnsPlace)
}

// checkPlainNames refuses a writer that seems to want a copy of the table, and not a list of its changes.
func (r *reader) checkPlainNames(l *layout, shared []sharedColumn, place config.Place) error {
	has := func(c content) bool {
		return slices.ContainsFunc(l.fields, func(f field) bool { return f.content == c })
	}
	if !has(ownValue) {
		return nil
	}
	for _, f := range l.fields {
		isNamesake := func(c sharedColumn) bool { return strings.EqualFold(c.Name, f.name) }
		if f.content != ownValue && slices.ContainsFunc(shared, isNamesake) {
			return place.Errorf("%s is both a field of the events and a column of the source; "+
				"name the source's columns as before_NAME and after_NAME", f.name)
		}
	}
	removes := r.kinds[connector.Delete] || r.kinds[connector.Truncate] || r.kinds[connector.Update] && r.splits
	if removes && !has(typeName) {
		return place.Errorf("the rows that were deleted or replaced would be written as if they were new, since events are only added; " +
			"add the column type, or use `waybill follow` to keep a copy of the table")
	}
	return nil
}
