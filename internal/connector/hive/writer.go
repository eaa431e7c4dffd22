package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A writer writes to one of Hive's tables, or to one for each of a choice of tables.
type writer struct {
	warehouse
	table string
	// files has the mode, and whatever else the table does not decide.
	files files.Writer
	// compression is nil for the usual one.
	compression *codec.Compression

	// These are for a table that is created. folder is empty for that of the database.
	folder             string
	format             format.Type
	delimiter, charset string
	partitionBy        []string

	// columns, if set, take the place of the source's names and types.
	columns      []column
	columnsPlace config.Place
	// namedAfter, if set, is the source's table whose name is part of its own.
	namedAfter string
	// period, if set, is the layout of the time at which a run starts, as the value of its one partition.
	period string
}

var _ connector.Continuer = (*writer)(nil)

func (w *writer) Info() connector.WriterInfo {
	info := connector.WriterInfo{Name: w.name, Width: len(w.columns), ColumnsPlace: w.columnsPlace}
	info.Effects = connector.Effects{Commit: connector.Staged, Replaces: w.files.Mode == files.Clear}
	if w.table != "" {
		info.Name = w.nameOf(w.table)
	}
	for _, c := range w.columns {
		info.Fields = append(info.Fields, c.name)
	}
	info.FieldsOf = w.namedAfter
	info.Identity.Add("hive", w.name, w.table)
	return info
}

func (w *writer) Continued() connector.Writer {
	later := *w
	later.files.Mode = files.Append
	return &later
}

func (w *writer) Open(ctx context.Context, options connector.TargetOptions) (targets []connector.Target, err error) {
	db, zoned := w.open(), *w
	defer db.Close()
	if server, asks := db.(*server); asks {
		zoned.zone, err = server.zone(ctx, options.Zone)
	}
	if err == nil && zoned.folder == "" {
		zoned.folder, err = db.folder(ctx)
	}
	if err != nil {
		return nil, err
	}
	names, open := []string{w.table}, func(_ string, own *files.Writer) *files.Target { return files.NewTarget(own, options.Key, options.Log) }
	if w.files.TableChoice.Given() {
		whole := w.files
		if err := w.place(&whole, db, &table{storage: storage{location: zoned.folder}}); err != nil {
			return nil, err
		}
		whole.Catalog = nil
		names, open = options.Tables, files.NewTarget(&whole, options.Key, options.Log).Table
	}
	seen := map[string]string{}
	for _, name := range names {
		if other, taken := seen[strings.ToLower(name)]; taken {
			return targets, config.Place{}.Errorf("%s and %s would be one table in Hive; leave one out with --exclude", other, name)
		}
		seen[strings.ToLower(name)] = name
		t := &target{writer: &zoned, db: db, log: options.Log, begun: time.Now(), files: new(w.files)}
		if err := t.find(ctx, strings.ToLower(name)); err != nil {
			return targets, err
		}
		t.Target = open(name, t.files)
		targets = append(targets, t)
	}
	return targets, nil
}

// draft returns the table that a source's rows need.
func (w *writer) draft(name string, source []record.Column) (*table, error) {
	t := w.missing(name)
	all := w.columns
	for i := 0; i < len(source) && w.columns == nil; i++ {
		all = append(all, column{strings.ToLower(source[i].Name), hiveTypeOf(source[i].Type, w.format)})
	}
	if len(all) == 0 {
		return nil, errors.New("it does not exist, and the source has no columns to create it from")
	}
	names := make([]string, len(all))
	for i, c := range all {
		if !isName(c.name) || record.IndexOfName(names, c.name) >= 0 {
			return nil, fmt.Errorf("it cannot be created with a column %q, as Hive needs distinct names of letters, digits and underscores; "+
				"--columns NEW=OLD renames one", c.name)
		}
		names[i] = c.name
		if record.IndexOfName(w.partitionBy, c.name) < 0 {
			t.columns = append(t.columns, c)
		}
	}
	for _, key := range w.partitionBy {
		switch i := record.IndexOfName(names, key); {
		case i >= 0 && all[i].hiveType == "boolean": // of which Hive 2 shows every value as true
			t.keys = append(t.keys, column{all[i].name, "string"})
		case i >= 0:
			t.keys = append(t.keys, all[i])
		case w.period != "":
			t.keys = append(t.keys, column{key, "string"})
		default:
			return nil, fmt.Errorf("--partition-by names %s, but the rows have no such column; they have %s", key, strings.Join(names, ", "))
		}
	}
	return t, nil
}

// missing returns a table as it would be created, but with no columns.
func (w *writer) missing(name string) *table {
	t := &table{name: name, kind: "EXTERNAL_TABLE", parameters: map[string]string{"EXTERNAL": "TRUE"}}
	t.location, t.classes = strings.TrimSuffix(w.folder, "/")+"/"+name, formatClasses[w.format]
	t.serdeParameters = map[string]string{"serialization.format": "1"}
	if w.format == format.Delimited {
		t.serdeParameters["field.delim"] = cmp.Or(w.delimiter, "\x01")
	}
	if w.format == format.Delimited && w.charset != "" {
		t.serdeParameters["serialization.encoding"] = w.charset
	}
	return t
}
