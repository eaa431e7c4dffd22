package memory

import (
	"context"
	"errors"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A target is one table.
type target struct {
	db     *Database
	name   string
	writer *Writer
	state  *stateStore
}

var (
	_ connector.StateProvider = (*target)(nil)
	_ connector.Finder        = (*target)(nil)
	_ connector.TrialPreparer = (*target)(nil)
)

func (t *target) Name() string { return "memory " + t.name }
func (*target) Close() error   { return nil }

func (t *target) StateStore(context.Context) (connector.StateStore, error) { return t.state, nil }

func (t *target) Check(_ context.Context, source []record.Column) ([]record.Column, error) {
	existing, err := t.db.snapshot(t.name)
	switch {
	case errors.Is(err, connector.ErrNoTable):
		return source, nil
	case len(existing.columns) != len(source):
		return nil, config.WidthError(config.Place{}, len(source), len(existing.columns))
	}
	return existing.columns, err
}

func (t *target) Prepare(ctx context.Context, source []record.Column, marker connector.HookMarker) error {
	if _, err := t.db.snapshot(t.name); errors.Is(err, connector.ErrNoTable) {
		t.db.Put(t.name, source, nil)
	}
	_, err := t.TryPrepare(ctx, marker, func(connector.Target) bool { return true })
	return err
}

func (t *target) TryPrepare(
	ctx context.Context, marker connector.HookMarker, approve func(connector.Target) bool,
) (undone bool, _ error) {
	progress, err := marker.Load(ctx)
	if err != nil || progress.Done > 0 || !t.writer.Info().Effects.PreSQL {
		return false, err
	}
	existing, err := t.db.snapshot(t.name)
	if err != nil {
		return false, err
	}
	kept := slices.DeleteFunc(t.db.Rows(t.name), func(row Row) bool { return t.writer.Truncate || t.writer.Deletes(row) })

	within := &target{db: new(Database), name: t.name}
	within.db.Put(t.name, existing.columns, kept)
	if !approve(within) {
		return true, nil
	}
	t.db.Put(t.name, existing.columns, kept)
	return false, marker.Save(ctx, connector.HookProgress{Done: 1})
}

func (t *target) Open(context.Context, string, []record.Column) (connector.TargetInfo, error) {
	existing, err := t.db.snapshot(t.name)
	info := connector.TargetInfo{Columns: existing.columns, Independent: t.name != t.db.Child}
	if key := existing.key(); key >= 0 {
		info.Key, info.Unique = []int{key}, []int{key}
	}
	return info, err
}

func (t *target) Begin(context.Context, int) (connector.Tx, error) { return &tx{target: t}, nil }

func (*target) Finish(context.Context, connector.HookMarker) error { return nil }

func (t *target) ReadBack(context.Context) (connector.Source, error) { return openSource(t.db, t.name) }

func (t *target) Contents(ctx context.Context, slice connector.Slice) (connector.Source, error) {
	if slice.Where != "" || slice.Constants != nil {
		return nil, config.Place{Path: "--target-where"}.Errorf("a table in memory takes no condition")
	}
	return t.ReadBack(ctx)
}

func (t *target) Count(_ context.Context, limit int64) (int64, error) {
	existing, err := t.db.snapshot(t.name)
	return min(int64(len(existing.rows)), limit), err
}

func (t *target) Find(_ context.Context, keys record.Rows, out *connector.Emitter) error {
	existing, err := t.db.snapshot(t.name)
	wanted := map[int64]bool{}
	for i := range keys.Len() {
		wanted[keys.Value(i, 0).N] = true
	}
	key := existing.key()
	for _, row := range existing.rows {
		if err == nil && wanted[row[key].N] {
			err = emit(out, row)
		}
	}
	return err
}
