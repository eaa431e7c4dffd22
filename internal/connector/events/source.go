package events

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A source is the events of all of a job's tables, in the order of their commits.
type source struct {
	*reader
	log     *slog.Logger
	choice  sqldb.EventChoice
	options sqldb.EventOptions
	// mostEvents ends a window, once its transaction does.
	mostEvents int64

	// changes and tables are described again if the log shows a new definition.
	changes *sqldb.EventLog
	tables  []table
	// layout, opened and relations go by the first description.
	layout    *layout
	opened    shapes
	relations map[string]relation

	window connector.Window
	// frozen spares the run that follows a poll another look at the log.
	frozen *connector.Window
}

// A table is one whose changes are read.
type table struct {
	connector.LoggedTable
	schema, name string
	// columns are those that the log has.
	columns []record.Column
}

var (
	_ connector.Subscriber = (*source)(nil)
	_ connector.Confirmer  = (*source)(nil)
	_ connector.Estimator  = (*source)(nil)
)

func (s *source) describe(ctx context.Context) error {
	changes, err := sqldb.OpenEventLog(ctx, s.server, s.choice, s.options)
	if err != nil {
		return err
	}
	if s.changes != nil {
		_ = s.changes.Close() // it has only read
	}
	s.changes, s.tables = changes, nil
	for i, logged := range changes.Tables() {
		chosen := changes.Chosen[i]
		t := table{LoggedTable: logged, schema: chosen.ID.Schema, name: chosen.ID.Name}
		for _, column := range chosen.Columns {
			if !slices.Contains(logged.Unlogged, column.Name) {
				t.columns = append(t.columns, record.Column{Name: column.Name, Type: column.Type})
			}
		}
		s.tables = append(s.tables, t)
	}
	return nil
}

// prepare checks the server, and settles the columns.
func (s *source) prepare(ctx context.Context, writer *connector.WriterInfo) (err error) {
	first := !s.checked.Load()
	if err := s.changes.Check(ctx, s.options.Subscription, first); err != nil {
		return err
	}
	s.opened = shapesOf(s.tables)
	if s.wal {
		s.relations = relationsOf(s.tables)
	}
	s.layout, err = s.layOut(s.tables, writer)
	if err != nil {
		return err
	}
	// A look that only settles the job's keys logs nothing, and so must not use up the warnings.
	if first && s.log.Enabled(ctx, slog.LevelError) {
		s.warnOfGaps()
		s.checked.Store(true)
	}
	return nil
}

func (s *source) warnOfGaps() {
	for i := range s.tables {
		t := &s.tables[i]
		if t.Unlogged != nil {
			s.log.Warn(fmt.Sprintf("the events of %s lack its generated columns, which the log leaves out: %s",
				t.Definition.Name, strings.Join(t.Unlogged, ", ")))
		}
		for _, cascade := range t.Definition.Cascades {
			s.log.Warn(fmt.Sprintf("the rows of %s that change by its foreign key to %s give no events, as the server does not log them",
				t.Definition.Name, cascade.Parent))
		}
	}
}

func (s *source) Name() string {
	return fmt.Sprintf("%s changes to %s", s.server, strings.Join(s.patterns.texts(), ", "))
}

func (s *source) Columns() []record.Column { return s.layout.columns }

func (s *source) Close() error { return s.changes.Close() }

func (s *source) Subscribe(ctx context.Context) (connector.Position, error) {
	start, err := s.changes.Begin(ctx, s.start)
	if err != nil {
		return connector.Position{}, err
	}
	return (&cursor{Log: start, Tables: s.opened, Relations: s.relations}).position(), nil
}

// NumberAfter keeps a new start from giving an id again, as the ids of one second all count up from the same number.
func (*source) NumberAfter(old, start connector.Position) (connector.Position, error) {
	last, err := cursorOf(old.Value)
	if err != nil {
		return start, err
	}
	next, err := cursorOf(start.Value)
	if err != nil {
		return start, err
	}
	next.ID = last.ID
	return next.position(), nil
}

func (s *source) Spell(v record.Value) string {
	c, err := cursorOf(v)
	if err != nil {
		return ""
	}
	return s.spell(c.Log.File, c.Log.Offset)
}

func (*source) Location(text string) (record.Value, error) {
	return record.Value{}, fmt.Errorf("%s is not a stored position, and only subscribing gives another", text)
}

func (*source) Number(record.Value) string { return "" }

func (*source) Unreachable(context.Context, record.Value) string { return "" }

func (s *source) Restrict(w connector.Window, _ []uint64, _ func(context.Context, connector.TieSet, []uint64) error) {
	s.window = w
}

// events returns how many the window has.
func (s *source) events() (int64, error) {
	to, err := cursorOf(s.window.To.Value)
	if err != nil || !s.window.Moves {
		return 0, err
	}
	return to.Events, nil
}

func (s *source) Pending(context.Context) (bool, error) {
	events, err := s.events()
	return events > 0, err
}

func (s *source) EstimateRows(context.Context) int64 {
	events, _ := s.events() // no estimate is no failure
	return events
}

func (s *source) Plan(context.Context, connector.PlanOptions) ([]connector.Split, error) {
	label := fmt.Sprintf("the log from %s to %s", s.Spell(s.window.From.Value), s.Spell(s.window.To.Value))
	return []connector.Split{{Label: label, Order: connector.Repeatable}}, nil
}

func (s *source) Confirm(_ context.Context, read []connector.Reading) (connector.Confirmation, error) {
	events, err := s.events()
	if err != nil || read[0].Rows == events {
		return connector.Confirmation{}, err
	}
	doubt := fmt.Sprintf("%s had %d events when the run was planned, but %d were read", read[0].Label, events, read[0].Rows)
	return connector.Confirmation{Doubt: doubt, Certain: true}, nil
}
