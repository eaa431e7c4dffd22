package memory

import (
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A source reads one table. Of n splits, each takes every nth row.
type source struct {
	db      *Database
	name    string
	columns []record.Column
	// growing is the column of an incremental job, and window its rows, once it has some.
	growing int
	window  *connector.Window
}

var (
	_ connector.Confirmer   = (*source)(nil)
	_ connector.Incremental = (*source)(nil)
)

func openSource(db *Database, name string) (*source, error) {
	t, err := db.snapshot(name)
	return &source{db: db, name: name, columns: t.columns}, err
}

func (s *source) Name() string             { return "memory " + s.name }
func (s *source) Columns() []record.Column { return s.columns }
func (*source) Close() error               { return nil }

// rows returns those that the source has now.
func (s *source) rows() []Row {
	return slices.DeleteFunc(s.db.Rows(s.name), func(row Row) bool { return !s.inWindow(row) })
}

const spec = "%d of %d"

func (s *source) Plan(_ context.Context, options connector.PlanOptions) ([]connector.Split, error) {
	splits := make([]connector.Split, options.Channels)
	for i := range splits {
		splits[i].Spec = fmt.Sprintf(spec, i+1, len(splits))
		splits[i].Label = s.name + ", part " + splits[i].Spec
		splits[i].Order = connector.Repeatable
	}
	return splits, nil
}

func (s *source) Read(ctx context.Context, split connector.Split, out *connector.Emitter) error {
	var part, parts int
	if _, err := fmt.Sscanf(split.Spec, spec, &part, &parts); err != nil {
		return fmt.Errorf("malformed split: %w", err)
	}
	if err := s.db.fault(Read, s.name); err != nil {
		return err
	}
	rows := s.rows()
	for i := part - 1; i < len(rows) && ctx.Err() == nil; i += parts {
		if err := emit(out, rows[i]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func emit(out *connector.Emitter, row Row) error {
	for _, v := range row {
		out.Add(v)
	}
	return out.EndRow()
}

// Confirm goes by the number of rows alone.
func (s *source) Confirm(_ context.Context, read []connector.Reading) (connector.Confirmation, error) {
	var had int64
	for _, reading := range read {
		had += reading.Rows
	}
	if has := int64(len(s.rows())); had != has {
		return connector.Confirmation{Doubt: fmt.Sprintf("the run read %d rows, but the source has %d", had, has)}, nil
	}
	return connector.Confirmation{}, nil
}
