package hive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A tableReader reads the files of one table, or of a choice of tables, as the metastore describes them.
type tableReader struct {
	*location
	table   string
	tables  connector.TableChoice
	columns connector.ColumnChoice
}

func listed(table string) connector.ListedTable {
	return connector.ListedTable{Name: table, Current: true}
}

func (r *tableReader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{Name: r.Address(), Files: true}
	info.Identity.Add("hive", r.Address(), r.table)
	r.tables.Identify(&info.Identity)
	r.columns.Identify(&info.Identity)
	info.Settings = map[string]string{"time zone of Hive": fmt.Sprint(r.zone)}
	return info
}

func (r *tableReader) Open(ctx context.Context, options connector.SourceOptions) (sources []connector.Source, err error) {
	m, h := newMetastore(r.location), r.warehouse()
	defer m.Close()
	names := []string{r.table}
	if r.tables.Given() {
		names, err = r.choose(ctx, m, options.Log)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		var source connector.Source
		source, err = r.openTable(ctx, m, &h, names[i], options.Log)
		if err != nil {
			return sources, fmt.Errorf("the table %s: %w", h.nameOf(names[i]), err)
		}
		sources = append(sources, source)
	}
	return sources, err
}

// choose has patterns pass over views.
func (r *tableReader) choose(ctx context.Context, m *metastore, log *slog.Logger) ([]string, error) {
	all, err := m.tables(ctx)
	if err != nil {
		return nil, err
	}
	var tables []connector.ListedTable
	for _, name := range all {
		if r.tables.Picks(listed(name)) {
			t, err := m.describe(ctx, name)
			if err != nil {
				return nil, err
			} else if strings.HasSuffix(t.kind, "VIEW") {
				continue
			}
		}
		tables = append(tables, listed(name))
	}
	names, err := r.tables.Choose(tables, r.Address(), log)
	if err != nil {
		return nil, config.Place{}.Errorf("%s: %w", r.Address(), err)
	}
	return names, nil
}

func (r *tableReader) openTable(ctx context.Context, m *metastore, h *warehouse, name string, log *slog.Logger) (connector.Source, error) {
	t, err := m.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := t.checkReadable(); err != nil {
		return nil, config.Place{}.Errorf("%w; a job with hivereader can read it", err)
	}
	w := new(files.Writer)
	if err := errors.Join(h.place(w, m, t), h.layOut(w, t)); err != nil {
		return nil, err
	}
	var columns []record.Column
	for i, c := range slices.Concat(t.columns, t.keys) {
		switch {
		case c.fits(w.FileFormat):
			w.Fields[i].From = len(columns)
			columns = append(columns, record.Column{Name: c.name, Type: *w.Fields[i].Type})
		case r.columns.Keep == nil:
			return nil, config.Place{}.Errorf("its column %s is of the type %s, which waybill does not read in %s; "+
				"name the others in --columns, or use a job with hivereader", c.name, c.hiveType, formatNames[w.FileFormat])
		}
	}
	if err := h.checkZone(w); err != nil {
		return nil, config.Place{}.Errorf("%w", err)
	}
	target := files.NewTarget(w, "", log)
	defer target.Close()
	if _, err := target.Open(ctx, "", columns); err != nil {
		return nil, err
	}
	return target.AsSource(ctx, h.nameOf(t.name), t.name, &r.columns)
}
