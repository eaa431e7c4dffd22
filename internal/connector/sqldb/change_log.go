package sqldb

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// A LogDialect is a Dialect whose servers keep a log of changes.
type LogDialect interface {
	// OpenLog describes the tables as the log has them.
	OpenLog(ctx context.Context, source *LogSource) (Log, error)
}

// A LogSource is what a [Log] is the log of.
type LogSource struct {
	Server Server
	Tables []LoggedTable
	// With lends a connection to the server.
	With func(ctx context.Context, use func(Conn) error) error
}

// A LoggedTable is one table of a LogSource.
type LoggedTable struct {
	*Table
	// Origins names the columns that are read.
	Origins []string
}

// RowKey returns the columns of the first key that tells every row from every other, and that is read whole. It may be nil.
func (t LoggedTable) RowKey() []string {
	names := t.names()
	for _, key := range t.rowKeys() {
		var columns []string
		for _, index := range key {
			columns = append(columns, names[index])
		}
		if containsAll(t.Origins, columns) {
			return columns
		}
	}
	return nil
}

// A Log is the part of a [connector.ChangeLog] that differs between systems.
type Log interface {
	Server() string
	// Tables fills in the Definition and Unlogged of each.
	Tables() []connector.LoggedTable
	// Faults returns a sentence for each thing that keeps the tables from being followed.
	Faults(ctx context.Context, subscription string) ([]string, error)
	Uncovered(ctx context.Context, subscription string) ([]int, error)
	Subscribe(ctx context.Context, subscription string, anew bool) error
	Unsubscribe(ctx context.Context, subscription string) ([]string, error)
	Subscriptions(ctx context.Context, prefix string) ([]string, error)
	End(ctx context.Context) (connector.LogPosition, error)
	Status(ctx context.Context, subscription string) (connector.LogStatus, error)
	// Align has some connections begin snapshots of some tables, and keeps those tables from being altered.
	Align(ctx context.Context, conns []Conn, tables []int) (LogAlignment, error)
	Read(ctx context.Context, request connector.LogRequest, out *connector.ChangeQueue) error
}

// A LogAlignment is what a log's Align achieved.
type LogAlignment struct {
	Position connector.LogPosition
	// Conns are those that see the tables at that position. There is at least one.
	Conns []Conn
	// Holder, if set, must stay open for as long as they are in use.
	Holder Conn
}

// A changeLog adds to a Log what all systems share.
type changeLog struct {
	Log
	db      *database
	sources []*source
}

var _ connector.LogProvider = (*source)(nil)

func (s *source) ChangeLog(ctx context.Context, sources []connector.Source) (connector.ChangeLog, error) {
	l := &changeLog{db: s.db}
	if _, ok := s.db.dialect.(LogDialect); !ok {
		return nil, config.Place{}.Errorf("%s keeps no log of its changes, so it cannot be followed", s.db.server.System().Name)
	}
	var tables []LoggedTable
	for _, each := range sources {
		from := each.(*source)
		if from.unreadable != nil {
			return nil, config.Place{}.Errorf("the table %s cannot be read: %w", from.name, from.unreadable)
		}
		if from.origins == nil || from.catalog.Indirect && !from.catalog.RowPolicy {
			return nil, config.Place{}.Errorf("%s is not a table, so it has no changes of its own to follow", from.name)
		}
		l.sources = append(l.sources, from)
		tables = append(tables, LoggedTable{Table: from.catalog, Origins: from.origins})
	}
	var err error
	l.Log, err = l.open(ctx, tables)
	return l, err
}

func (l *changeLog) open(ctx context.Context, tables []LoggedTable) (Log, error) {
	return l.db.dialect.(LogDialect).OpenLog(ctx, &LogSource{Server: l.db.server, Tables: tables, With: l.db.with})
}

func (l *changeLog) Tables() []connector.LoggedTable {
	tables := l.Log.Tables()
	for i := range tables {
		tables[i].Origins = l.sources[i].origins
	}
	return tables
}

func (l *changeLog) Check(ctx context.Context, subscription string) error {
	faults, err := l.Faults(ctx, subscription)
	if err != nil {
		return err
	}
	return faultsOf("the source", l.db.server, faults)
}

// Followers finds none if the account may not read their records.
func (l *changeLog) Followers(ctx context.Context) (map[string]map[int]connector.Entry, error) {
	followers, err := l.db.followers(ctx, receiptsTable)
	if l.db.refused(ctx, err) {
		return nil, nil
	}
	return followers, err
}

// faultsOf returns nil if there are none.
func faultsOf(end string, server Server, faults []string) error {
	if faults == nil {
		return nil
	}
	return config.Place{}.Errorf("%s, %s, is not ready for following changes:\n- %s", end, server, strings.Join(faults, "\n- "))
}

func (l *changeLog) Read(ctx context.Context, request connector.LogRequest, out *connector.ChangeQueue) error {
	err := l.Log.Read(ctx, request, out)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.db.classify(err)
}

func (l *changeLog) Snapshot(ctx context.Context, tables []int, channels int) (*connector.LogSnapshot, error) {
	conns, err := l.db.borrowSeveral(ctx, channels)
	if err != nil {
		return nil, err
	}
	aligned, err := l.Align(ctx, conns, tables)
	closeOthers(conns, aligned.Conns)
	if err != nil {
		return nil, l.db.classify(err)
	}
	pinned := newPin(aligned.Conns, aligned.Holder)
	if err := l.checkUnchanged(ctx); err != nil {
		pinned.close()
		return nil, err
	}
	return &connector.LogSnapshot{Position: aligned.Position, Reader: l.readerOf(tables, pinned), Close: pinned.close}, nil
}

// checkUnchanged fails if a table has been altered since it was described.
func (l *changeLog) checkUnchanged(ctx context.Context) error {
	tables := make([]LoggedTable, len(l.sources))
	err := l.db.with(ctx, func(conn Conn) (err error) {
		for i, from := range l.sources {
			tables[i].Origins = from.origins
			tables[i].Table, err = conn.Table(ctx, from.table)
			if err != nil {
				return fmt.Errorf("the table %s: %w", from.name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	now, err := l.open(ctx, tables)
	if err == nil && !reflect.DeepEqual(now.Tables(), l.Log.Tables()) {
		return connector.ErrRedefined
	}
	return err
}

// readerOf returns one that gives only some of the sources, whatever tables its patterns match by now.
func (l *changeLog) readerOf(tables []int, pinned *pin) *Reader {
	reader := *l.sources[0].reader
	reader.pin = pinned
	for _, i := range tables {
		reader.chosen = append(reader.chosen, l.sources[i].input)
	}
	return &reader
}
