package sqldb

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A target is one table.
type target struct {
	db     *database
	writer *Writer
	namer  namer
	schema string
	name   config.Phrase

	// table is nil until it is known to exist.
	table *Table
	// Open sets the rest.
	opened   bool
	plan     *WritePlan
	columns  []record.Column
	key      []int
	keyCheck *keyCheck
}

var (
	_ connector.Target        = (*target)(nil)
	_ connector.Finder        = (*target)(nil)
	_ connector.StateProvider = (*target)(nil)
	_ connector.Recoverer     = (*target)(nil)
)

// Open connects, and returns a target for each table.
func (w *Writer) Open(ctx context.Context, options connector.TargetOptions) ([]connector.Target, error) {
	writer := *w
	if options.InsertOnly {
		writer.Mode = Insert
	}
	var targets []connector.Target
	for i, c := range w.Connections {
		db, err := connect(ctx, c, Write, options.Log)
		if err != nil {
			return targets, err
		}
		db.key = options.Key + "." + strconv.Itoa(i) // two connections may lead to one database
		if i == 0 && options.Key != "" && db.turn == nil {
			db.dialAhead(ctx) // for the lease
		}
		for _, name := range c.Tables {
			targets = append(targets,
				&target{db: db, writer: &writer, namer: newNamer(db.dialect, w.ExactNames), schema: c.Schema, name: name})
		}
	}
	return targets, nil
}

func (t *target) Name() string { return t.db.server.String() + " " + t.name.Text }
func (t *target) Close() error { return t.db.release() }

func (t *target) describe(ctx context.Context) error {
	return t.db.with(ctx, func(conn Conn) (err error) {
		t.table, err = t.namer.table(ctx, conn, t.schema, t.name)
		return err
	})
}

func (t *target) Check(ctx context.Context, source []record.Column) ([]record.Column, error) {
	if err := t.db.requireOwnSessions(ctx); err != nil {
		return nil, err
	}
	err := t.describe(ctx)
	missing := errors.Is(err, connector.ErrNoTable)
	if missing && t.writer.Adapt {
		return nil, checkNewNames(source)
	}
	if err == nil {
		_, err = t.bind(source, quiet)
	}
	if err == nil && !t.preSQLMay(reshapes) {
		return t.columns, t.rehearse(ctx)
	}
	_, unfit := errors.AsType[*config.Error](err)
	if missing && t.preSQLMay(creates) || unfit && t.preSQLMay(reshapes) {
		t.db.log.Info(fmt.Sprintf("preSql may create or change %s, so its columns are checked after it", t.name.Text))
		return nil, nil
	}
	if t.preSQLMay(reshapes) {
		return nil, err
	}
	return t.columns, err
}

func (t *target) Prepare(ctx context.Context, source []record.Column, marker connector.HookMarker) error {
	if !t.writer.Adapt {
		return t.runHook(ctx, "preSql", t.withTable(t.writer.PreSQL), marker)
	}
	if err := t.describe(ctx); !errors.Is(err, connector.ErrNoTable) {
		return err
	}
	return t.runHook(ctx, "CREATE TABLE", t.creation(t.withFittingNames(source)), marker)
}

func (t *target) Open(ctx context.Context, _ string, source []record.Column) (connector.TargetInfo, error) {
	if err := t.describe(ctx); err != nil {
		return connector.TargetInfo{}, err
	}
	log := t.db.log
	if t.opened {
		log = quiet
	}
	t.opened = true
	return t.bind(source, log)
}

func (t *target) Finish(ctx context.Context, marker connector.HookMarker) error {
	return t.runHook(ctx, "postSql", t.withTable(t.writer.PostSQL), marker)
}
