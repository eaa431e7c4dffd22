package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	// staging, if set, is the quoted name of the table that takes its rows until they are switched.
	staging string
	// Open sets the rest.
	opened   bool
	plan     *WritePlan
	columns  []record.Column
	key      []int
	keyCheck *keyCheck
	// withoutChildren, if set, is the condition that leaves out the rows of child tables that the job writes too.
	withoutChildren string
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
	if w.Copy.Tables.Given() {
		writer.Connections = slices.Clone(w.Connections)
		for _, name := range options.Tables {
			writer.Connections[0].Tables = append(writer.Connections[0].Tables, config.Phrase{Text: name})
		}
	}
	var targets []connector.Target
	for i, c := range writer.Connections {
		db, err := connect(ctx, c, Write, options.Log)
		if err != nil {
			return targets, err
		}
		db.key = options.Key + "." + strconv.Itoa(i) // two connections may lead to one database
		if i == 0 && options.Key != "" && db.turn == nil {
			db.dialAhead(ctx) // for the lease
		}
		n := newNamer(db.dialect, w.ExactNames)
		n.flat = w.Adapt && !db.dialect.Traits().CreatesSchemas && (w.Copy.Tables.Given() || db.server.System().InFile())
		var own []*target
		for _, name := range c.Tables {
			t := &target{db: db, writer: &writer, namer: n, schema: c.Schema, name: name}
			targets, own = append(targets, t), append(own, t)
		}
		if len(own) == 1 { // while the source is opened; whoever needs the answer asks again after a failure
			_ = own[0].describe(ctx)
		}
		if options.KeepsReferences && !db.server.Replica { // whose foreign keys do nothing
			db.references = &references{targets: own}
		}
	}
	return targets, nil
}

func (t *target) Name() string { return t.db.server.String() + " " + t.name.Text }
func (t *target) Close() error { return t.db.release() }

// describe asks only once, unless a preSql could change the table.
func (t *target) describe(ctx context.Context) error {
	if len(t.writer.PreSQL) == 0 && t.table != nil {
		return nil
	}
	var missing error
	err := t.db.with(ctx, func(conn Conn) (err error) {
		t.table, err = t.namer.table(ctx, conn, t.schema, t.name)
		if errors.Is(err, connector.ErrNoTable) && t.writer.Adapt { // which is no reason to close the connection
			missing, err = err, nil
		}
		return err
	})
	return cmp.Or(err, missing)
}

func (t *target) exists(ctx context.Context) (bool, error) {
	err := t.describe(ctx)
	if errors.Is(err, connector.ErrNoTable) {
		return false, nil
	}
	return err == nil, err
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
	if err == nil && t.writer.Copy.AddColumns && len(t.lacking(source)) > 0 {
		return nil, checkNewNames(source)
	}
	if err == nil {
		_, err = t.bind(source, quiet)
	}
	if err == nil && t.writer.Copy.Tables.Given() { // one that cannot be written to is to fail alone
		return t.columns, nil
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

func (t *target) Prepare(ctx context.Context, _ []record.Column, marker connector.HookMarker) error {
	return t.runHook(ctx, "preSql", t.withTable(t.writer.PreSQL), marker)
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
	info, err := t.bind(source, log)
	if err == nil {
		t.withoutChildren, err = t.ownRows(ctx)
	}
	if err == nil && t.staging != "" {
		t.useStaging(&info)
	}
	return info, err
}

func (t *target) Finish(ctx context.Context, marker connector.HookMarker) error {
	return t.runHook(ctx, "postSql", t.withTable(t.writer.PostSQL), marker)
}
