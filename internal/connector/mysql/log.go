package mysql

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.LogDialect = Dialect{}

// A changeLog reads the binlog. The server keeps that for a time of its own choosing, so it has no subscriptions.
type changeLog struct {
	source *sqldb.LogSource
	// first is the connection that described it. It is kept for its address, login and version, and never used again.
	first *conn
	// settings has the server's global variables that concern the log.
	settings map[string]string
	// server tells its log from those of its replicas.
	server    string
	encrypted bool
	tables    []loggedTable
	// forEvents is set if it takes no snapshots, and gives NULL for a column that an old row does not have yet.
	forEvents bool
}

const settingsQuery = `SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format', 'binlog_row_image',
	'binlog_row_value_options', 'gtid_mode', 'lower_case_table_names', 'innodb_native_foreign_keys')`

// OpenLog implements [sqldb.LogDialect].
func (Dialect) OpenLog(ctx context.Context, source *sqldb.LogSource) (sqldb.Log, error) {
	l := &changeLog{source: source, settings: map[string]string{}}
	return l, l.with(ctx, func(c *conn) error {
		rows, err := c.Query(ctx, settingsQuery)
		if err != nil {
			return err
		}
		for _, row := range rows {
			l.settings[row[0]] = row[1]
		}
		cipher, err := c.Query(ctx, "SHOW STATUS LIKE 'Ssl_cipher'")
		if err != nil {
			return err
		}
		l.first, l.encrypted = c, len(cipher) == 1 && cipher[0][1] != ""
		l.server, err = c.LogName(ctx)
		if err != nil {
			return err
		}
		return l.describe(ctx, c)
	})
}

func (c *conn) LogName(ctx context.Context) (string, error) {
	query := "SELECT @@server_uuid"
	if c.mariaDB {
		query = "SELECT CONCAT('server ', @@server_id)"
	}
	rows, err := c.Query(ctx, query)
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

func (l *changeLog) Server() string { return l.server }

func (l *changeLog) with(ctx context.Context, use func(*conn) error) error {
	return l.source.With(ctx, func(c sqldb.Conn) error { return use(c.(*conn)) })
}

func (l *changeLog) query(ctx context.Context, sql string) (rows [][]string, _ error) {
	err := l.with(ctx, func(c *conn) (err error) {
		rows, err = c.Query(ctx, sql)
		return err
	})
	return rows, err
}

func (*changeLog) Uncovered(context.Context, string) ([]int, error)        { return nil, nil }
func (*changeLog) Subscribe(context.Context, string, bool) error           { return nil }
func (*changeLog) Unsubscribe(context.Context, string) ([]string, error)   { return nil, nil }
func (*changeLog) Subscriptions(context.Context, string) ([]string, error) { return nil, nil }

// hasGTIDs reports whether each transaction has a name that a replica knows it by too.
func (l *changeLog) hasGTIDs() bool { return l.first.mariaDB || l.settings["gtid_mode"] == "ON" }

// gtidsAt is for MariaDB, which can tell them for any place in its log.
func (l *changeLog) gtidsAt(ctx context.Context, at connector.LogPosition) (string, error) {
	rows, err := l.query(ctx, fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", Dialect{}.QuoteText(at.File), uint32(at.Offset)))
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

// fileNumber returns the one that ends the name of a binlog's file.
func fileNumber(file string) uint64 {
	number, _ := strconv.ParseUint(strings.TrimPrefix(path.Ext(file), "."), 10, 32) // the server has named it
	return number
}

func (l *changeLog) at(file string, offset uint32) connector.LogPosition {
	return connector.LogPosition{Server: l.server, File: file, Offset: fileNumber(file)<<32 | uint64(offset)}
}

func (l *changeLog) parsePosition(file, offset string) (connector.LogPosition, error) {
	number, err := strconv.ParseUint(offset, 10, 32)
	return l.at(path.Base(file), uint32(number)), err
}

// logStatus returns the file, the offset, the databases that are and are not logged and, from MySQL, the GTIDs.
func (c *conn) logStatus(ctx context.Context) ([]string, error) {
	statement := "SHOW MASTER STATUS"
	if !c.mariaDB && c.atLeast(8, 2) {
		statement = "SHOW BINARY LOG STATUS"
	}
	rows, err := c.Query(ctx, statement)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%w, as the server keeps no binlog", connector.ErrLogLost)
	}
	return rows[0], nil
}

func (l *changeLog) endOn(ctx context.Context, c *conn) (connector.LogPosition, error) {
	status, err := c.logStatus(ctx)
	if err != nil {
		return connector.LogPosition{}, err
	}
	end, err := l.parsePosition(status[0], status[1])
	if !c.mariaDB && l.hasGTIDs() {
		end.GTIDs = strings.ReplaceAll(status[4], "\n", "")
	}
	return end, err
}

func (l *changeLog) End(ctx context.Context) (end connector.LogPosition, _ error) {
	err := l.with(ctx, func(c *conn) (err error) {
		end, err = l.endOn(ctx, c)
		return err
	})
	return end, err
}

func (l *changeLog) Status(ctx context.Context, _ string) (status connector.LogStatus, _ error) {
	rows, err := l.query(ctx, "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))")
	if err != nil {
		return status, err
	}
	micros, _ := strconv.ParseInt(rows[0][0], 10, 64) // the server has spelled it
	status.Now = time.UnixMicro(micros)
	status.End, err = l.End(ctx)
	return status, err
}

// The error numbers of a right that is missing, and of a log that cannot be sent.
const (
	erAccessDenied = 1045
	erRightNeeded  = 1227
	erLogNotSent   = 1236
)

func lacksRight(err error) bool {
	return slices.Contains([]uint16{erAccessDenied, erRightNeeded, erDatabaseDenied, erTableDenied}, errorNumber(err))
}
