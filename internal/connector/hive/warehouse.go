package hive

import (
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A warehouse is how a job reaches a database and its tables' files.
type warehouse struct {
	// name is for people.
	name   string
	open   func() database
	hadoop store.Config
	// zone is Hive's, or nil. zoneAdvice says how to give it.
	zone       *time.Location
	zoneAdvice string
}

func (h *warehouse) nameOf(table string) string { return h.name + "." + table }

// place tells a writer of files where a table is.
func (h *warehouse) place(w *files.Writer, db database, t *table) error {
	where, folder, err := parseLocation(t.location, &h.hadoop)
	w.Store, w.Catalog = where, &catalog{db, t, where}
	w.SetFolder(folder, "")
	w.Title = h.nameOf(t.name)
	return err
}

// layOut tells a writer of files what a table's are like. Its fields are the table's columns and then its keys, with no source.
func (h *warehouse) layOut(w *files.Writer, t *table) error {
	l, err := t.layoutOf(&t.storage)
	if err != nil {
		return err
	}
	w.WriteOptions = format.WriteOptions{FileFormat: l.format, Hive: true, Zone: h.zone, HiveTable: true, Plain: true, LineEnd: "\n", NamedHeader: l.header}
	w.Format = format.Text{Delimiter: l.delimiter, Null: &l.null}
	w.Format.Charset, err = record.LookUpCharset(l.charset)
	w.PartitionBy = nil
	for _, key := range t.keys {
		w.PartitionBy = append(w.PartitionBy, key.name)
	}
	for i, c := range slices.Concat(t.columns, t.keys) {
		field := format.Field{Name: c.name, Type: c.recordType(), From: -1}
		if field.Type != nil && l.format.Columnar() && i < len(t.columns) {
			keepToOneCalendar(columnar.ValueType(field.Type))
		}
		w.Fields = append(w.Fields, field)
	}
	return err
}

// keepToOneCalendar leaves out the days that Hive 2 counts in the Julian calendar, and other readers do not.
func keepToOneCalendar(t *record.Type) {
	first := record.Days(1582, time.October, 15)
	switch t.Kind {
	case record.Date:
		t.Min, t.Name = first, "date, which Hive's readers agree on only from 1582-10-15 to 9999"
	case record.DateTime:
		t.Min, t.Name = first*record.MicrosPerDay, "timestamp, which Hive's readers agree on only from 1582-10-15 to 9999"
	}
}

// checkZone fails if the values of a field that is used depend on a zone which is not known.
func (h *warehouse) checkZone(w *files.Writer) error {
	for _, field := range w.Fields[:len(w.Fields)-len(w.PartitionBy)] {
		if h.zone == nil && w.FileFormat == format.Parquet && field.From >= 0 && columnar.ValueType(field.Type).Kind == record.DateTime {
			return fmt.Errorf("its column %s has timestamps in Parquet, which Hive stores according to its own time zone; %s", field.Name, h.zoneAdvice)
		}
	}
	return nil
}
