package mysql

import (
	"context"
	"errors"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

func (l *changeLog) Align(ctx context.Context, conns []sqldb.Conn, tables []int) (aligned sqldb.LogAlignment, err error) {
	var relations []sqldb.Relation
	for _, i := range tables {
		name := l.source.Tables[i].Name
		relations = append(relations, sqldb.Relation{Query: "SELECT 1 FROM " + name, Table: name})
	}
	if l.first.mariaDB {
		aligned, err = l.alignUnlocked(ctx, conns)
	} else {
		aligned, err = l.alignLocked(ctx, conns, relations)
	}
	for i := 0; i < len(aligned.Conns) && err == nil; i++ {
		err = aligned.Conns[i].(*conn).Protect(ctx, relations)
	}
	if err != nil {
		return sqldb.LogAlignment{}, err
	}
	return aligned, nil
}

// alignUnlocked is for MariaDB, which tells each snapshot its position. It keeps the connections that have the first one's.
func (l *changeLog) alignUnlocked(ctx context.Context, conns []sqldb.Conn) (aligned sqldb.LogAlignment, _ error) {
	if err := beginSnapshots(ctx, conns); err != nil {
		return aligned, err
	}
	for _, c := range conns {
		rows, err := c.Query(ctx, "SHOW STATUS WHERE variable_name IN ('binlog_snapshot_file', 'binlog_snapshot_position')")
		if err != nil {
			return aligned, err
		}
		if len(rows) != 2 {
			return aligned, errors.New("the server does not tell the position of a snapshot")
		}
		position, err := l.parsePosition(rows[0][1], rows[1][1])
		if err != nil {
			return aligned, err
		}
		if aligned.Conns == nil || position == aligned.Position {
			aligned.Position, aligned.Conns = position, append(aligned.Conns, c)
		}
	}
	gtids, err := l.gtidsAt(ctx, aligned.Position)
	aligned.Position.GTIDs = gtids
	return aligned, err
}

func beginSnapshots(ctx context.Context, conns []sqldb.Conn) error {
	for _, c := range conns {
		if err := c.(*conn).BeginSnapshot(ctx, ""); err != nil {
			return err
		}
	}
	return nil
}

// alignLocked is for MySQL, which must be kept from committing while the snapshots begin and the position is read.
func (l *changeLog) alignLocked(ctx context.Context, conns []sqldb.Conn, relations []sqldb.Relation) (sqldb.LogAlignment, error) {
	opened, err := l.first.dialect.Connect(ctx, l.first.server, sqldb.Read, logs.Discard)
	if err != nil {
		return sqldb.LogAlignment{}, err
	}
	defer opened.Close() // which frees the lock in any case
	holder := opened.(*conn)
	if err := holder.stopCommits(ctx, relations); err != nil {
		return sqldb.LogAlignment{}, err
	}
	if err := beginSnapshots(ctx, conns); err != nil {
		return sqldb.LogAlignment{}, err
	}
	position, err := l.endOn(ctx, holder)
	if err != nil {
		return sqldb.LogAlignment{}, err
	}
	return sqldb.LogAlignment{Position: position, Conns: conns}, holder.Exec(ctx, "UNLOCK TABLES")
}

const longStatements = `SELECT 1 FROM information_schema.processlist
	WHERE command IN ('Query', 'Execute') AND time > 1 AND id <> CONNECTION_ID() AND user <> 'system user' LIMIT 1`

var errNoLock = connector.Transient(errors.New(
	"a snapshot needs the source to stop committing for a moment, and a long statement or transaction kept it from that"))

// stopCommits prefers the global lock, as writers may keep LOCK TABLES waiting without end. It does not ask for that
// beside a long statement, since all that use the same tables would then wait for the statement's end.
func (c *conn) stopCommits(ctx context.Context, relations []sqldb.Relation) error {
	busy, err := c.Query(ctx, longStatements)
	if err == nil {
		err = c.Exec(ctx, briefLocks)
	}
	if err != nil {
		return err
	}
	if len(busy) == 0 {
		err = c.Exec(ctx, "FLUSH TABLES WITH READ LOCK")
	}
	if len(busy) > 0 || lacksRight(err) {
		var tables []string
		for _, relation := range relations {
			tables = append(tables, relation.Table+" READ")
		}
		err = c.Exec(ctx, "LOCK TABLES "+strings.Join(tables, ", "))
	}
	if errorNumber(err) == erLockWaitTimeout || len(busy) > 0 && lacksRight(err) {
		return errNoLock
	}
	return err
}
