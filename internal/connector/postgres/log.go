package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.LogDialect = Dialect{}

// A changeLog reads the write-ahead log through pgoutput. A subscription is a replication slot and a publication of one name.
type changeLog struct {
	source *sqldb.LogSource
	// config opens connections to the very server that was described.
	config  *pgconn.Config
	version int
	// server names the cluster and the database.
	server string
	// moneyScale is the digits after the point of an amount of money.
	moneyScale int
	tables     []loggedTable
	// signature changes with the definitions of the tables.
	signature string
	// events is nil unless it is read for events. borrowed, if set, is a publication to read in place of the subscription's.
	events   *sqldb.EventOptions
	borrowed string
}

// The SQLSTATEs that are told apart here.
const (
	noPrivilege     = "42501"
	undefinedObject = "42704"
	objectInUse     = "55006"
	objectNotReady  = "55000"
)

// codeOf returns "" unless the server has refused something.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

const logNameQuery = "SELECT system_identifier || '/' || current_database() FROM pg_control_system()"

// OpenLog implements [sqldb.LogDialect].
func (Dialect) OpenLog(ctx context.Context, source *sqldb.LogSource) (sqldb.Log, error) {
	l := &changeLog{source: source}
	return l, l.with(ctx, func(c *conn) error {
		l.config, l.version = c.config, c.version
		if c.version < version11 {
			return config.Place{}.Errorf("following changes needs PostgreSQL 11 or later, whose log is the first to have TRUNCATE")
		}
		rows, err := c.query(ctx, "SELECT ("+logNameQuery+"), scale(1::money::numeric)")
		if err != nil {
			return err
		}
		l.server = rows[0][0]
		l.moneyScale, _ = strconv.Atoi(rows[0][1]) // the server has spelled it
		return l.describe(ctx, c)
	})
}

func (l *changeLog) Server() string { return l.server }

func (l *changeLog) with(ctx context.Context, use func(*conn) error) error {
	return l.source.With(ctx, func(c sqldb.Conn) error { return use(c.(*conn)) })
}

func (l *changeLog) query(ctx context.Context, sql string, args ...string) (rows [][]string, _ error) {
	err := l.with(ctx, func(c *conn) (err error) {
		rows, err = c.query(ctx, sql, args...)
		return err
	})
	return rows, err
}

func (l *changeLog) at(lsn pglogrepl.LSN) connector.LogPosition {
	return connector.LogPosition{Server: l.server, Offset: uint64(lsn)}
}

func (l *changeLog) parsePosition(text string) (connector.LogPosition, error) {
	lsn, err := pglogrepl.ParseLSN(text)
	return l.at(lsn), err
}

// End commits a message, since the server sends no more of its log than a commit has flushed.
func (l *changeLog) End(ctx context.Context) (connector.LogPosition, error) {
	rows, err := l.query(ctx, "SELECT pg_logical_emit_message(true, 'waybill', '')")
	if err != nil {
		return connector.LogPosition{}, err
	}
	return l.parsePosition(rows[0][0])
}

const statusQuery = `
	SELECT pg_current_wal_flush_lsn(), (extract(epoch FROM clock_timestamp()) * 1e6)::bigint,
	       (SELECT pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn) FROM pg_replication_slots WHERE slot_name = $1)`

func (l *changeLog) Status(ctx context.Context, subscription string) (status connector.LogStatus, _ error) {
	rows, err := l.query(ctx, statusQuery, subscription)
	if err != nil {
		return status, err
	}
	micros, _ := strconv.ParseInt(rows[0][1], 10, 64) // the server has spelled it
	status.Now = time.UnixMicro(micros)
	status.Retained, _ = strconv.ParseInt(rows[0][2], 10, 64) // without a slot it is 0
	status.End, err = l.parsePosition(rows[0][0])
	if err != nil {
		return status, err
	}
	return status, l.checkSignature(ctx)
}

// dialWAL opens a connection that speaks the replication protocol, and spells values as the others do.
func (l *changeLog) dialWAL(ctx context.Context) (*conn, error) {
	config := l.config.Copy()
	config.RuntimeParams["replication"] = "database"
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s for replication: %w", l.source.Server, plainConnectError(err))
	}
	c := &conn{pg: pg}
	const noLimits = "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0; "
	for statement := range strings.SplitSeq(noLimits+textSettings, ";") { // PostgreSQL 11 takes only one at a time here
		if err := c.Exec(ctx, statement); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Align makes a slot for a moment, since only a new slot comes with a snapshot whose position in the log is exact.
func (l *changeLog) Align(ctx context.Context, conns []sqldb.Conn, tables []int) (sqldb.LogAlignment, error) {
	wal, err := l.dialWAL(ctx)
	if err != nil {
		return sqldb.LogAlignment{}, err
	}
	defer wal.Close()
	name := fmt.Sprintf("waybill_snapshot_%d", wal.pg.PID())
	options := pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "EXPORT_SNAPSHOT"}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, wal.pg, name, "pgoutput", options)
	if err != nil {
		return sqldb.LogAlignment{}, fmt.Errorf("taking a snapshot, which waits for the transactions that are writing: %w", err)
	}
	position, err := l.parsePosition(slot.ConsistentPoint)
	for i := 0; i < len(conns) && err == nil; i++ {
		err = conns[i].(*conn).BeginSnapshot(ctx, importing(slot.SnapshotName))
	}
	if err != nil {
		return sqldb.LogAlignment{}, err
	}
	holder, err := l.hold(ctx, slot.SnapshotName, tables)
	if err != nil {
		return sqldb.LogAlignment{}, err
	}
	return sqldb.LogAlignment{Position: position, Conns: conns, Holder: holder}, nil
}

var errRewritten = connector.Transient(errors.New("a table was emptied or rewritten just as its snapshot was taken"))

// hold locks some tables. One that was rewritten before that would look empty in the snapshot.
func (l *changeLog) hold(ctx context.Context, snapshot string, tables []int) (sqldb.Conn, error) {
	var names, ids []string
	for _, i := range tables {
		names = append(names, l.source.Tables[i].Name)
		for _, leaf := range l.tables[i].leaves {
			ids = append(ids, leaf.id)
		}
	}
	pg, err := pgconn.ConnectConfig(ctx, l.config)
	if err != nil {
		return nil, plainConnectError(err)
	}
	holder := &conn{pg: pg}
	err = holder.BeginSnapshot(ctx, importing(snapshot))
	if err == nil {
		err = explainLockTimeout(holder.Exec(ctx, "LOCK "+strings.Join(names, ", ")+" IN ACCESS SHARE MODE"))
	}
	var rewritten [][]string
	if err == nil {
		rewritten, err = holder.query(ctx, "SELECT 1 FROM pg_class WHERE oid = ANY ($1::oid[]) AND relfilenode <> pg_relation_filenode(oid)", arrayOf(ids))
	}
	if len(rewritten) > 0 {
		err = errRewritten
	}
	if err != nil {
		return nil, errors.Join(err, holder.Close())
	}
	return holder, nil
}

func arrayOf(numbers []string) string { return "{" + strings.Join(slices.Compact(numbers), ",") + "}" }
