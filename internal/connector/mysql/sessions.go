package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var (
	_ sqldb.Locker      = (*conn)(nil)
	_ sqldb.ShareLocker = (*conn)(nil)
)

// passing has the error numbers of a server that is full or stopping, a broken or killed
// connection, and a conflict with another transaction.
var passing = []uint16{1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1205, erDeadlock, 1927, 2006, 2013, 4031}

// Transient implements [sqldb.Dialect].
func (Dialect) Transient(err error) bool {
	if number := errorNumber(err); number != 0 {
		return slices.Contains(passing, number)
	}
	_, network := errors.AsType[net.Error](err)
	return network || slices.ContainsFunc([]error{errLost, mysql.ErrInvalidConn, driver.ErrBadConn, io.ErrUnexpectedEOF},
		func(lost error) bool {
			return errors.Is(err, lost)
		})
}

// Duplicate implements [sqldb.Dialect].
func (Dialect) Duplicate(err error) bool { return errorNumber(err) == erDuplicateKey }

func (c *conn) TryLock(ctx context.Context, name string) (bool, error) {
	rows, err := c.Query(ctx, "SELECT GET_LOCK("+Dialect{}.QuoteText(name)+", 0)")
	return err == nil && rows[0][0] == "1", err
}

// lockCalls lists a call for each lock. format is given the lock's name.
func lockCalls(format string, names []string) string {
	calls := make([]string, len(names))
	for i, name := range names {
		calls[i] = fmt.Sprintf(format, Dialect{}.QuoteText(name))
	}
	return strings.Join(calls, ", ")
}

func (*conn) MarkTransaction(names []string) (lock, unlock string) {
	return "DO " + lockCalls("GET_LOCK(%s, 0)", names), "DO " + lockCalls("RELEASE_LOCK(%s)", names)
}

// ShareLock takes an exclusive lock on TiDB, which refuses a shared one or only pretends to take it.
func (c *conn) ShareLock() string {
	if c.tiDB {
		return " FOR UPDATE"
	}
	return Dialect{}.Traits().ShareLock
}

var errHoldersUnknown = errors.New("TiDB does not say which session holds a lock")

func (c *conn) Holders(ctx context.Context, names []string) ([]string, error) {
	if c.tiDB { // it answers 1, whoever that is
		return nil, errHoldersUnknown
	}
	rows, err := c.Query(ctx, "SELECT "+lockCalls("IS_USED_LOCK(%s)", names))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows[0], func(session string) bool { return session == "" || session == c.id }), nil
}

// Kill need not look at the locks again, as a server gives no session's number to another.
func (c *conn) Kill(ctx context.Context, session string, _ []string) error {
	const erNoSuchThread = 1094
	if err := c.Exec(ctx, "KILL "+session); errorNumber(err) != erNoSuchThread {
		return err
	}
	return nil
}

// identityOf tells apart the servers behind one address.
const identityOf = "CONCAT(@@hostname, ':', @@port)"

// probe asks after a silent session on a connection of its own.
func (c *conn) probe(session, server string) func(context.Context) (stalled bool) {
	return func(ctx context.Context) (stalled bool) {
		raw, err := c.dialect.dial(ctx, c.server, c.host, c.role, nil)
		if err == nil {
			defer raw.Close()
			var rows [][]string
			rows, err = (&conn{raw: raw}).Query(ctx, fmt.Sprintf(`SELECT %s, COUNT(*) FROM information_schema.processlist
				WHERE id = %s AND command <> 'Sleep'
				  AND IFNULL(state, '') NOT IN
				    ('Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client')`,
				identityOf, session))
			stalled = err == nil && rows[0][0] == server && rows[0][1] == "0"
		}
		return stalled || err != nil && errorNumber(err) == 0
	}
}

var _ sqldb.Limited = (*conn)(nil)

// Room counts every session that the account can see against its own limit, which errs on the safe side.
func (c *conn) Room(ctx context.Context) (int, error) {
	limits, err := c.Query(ctx, "SELECT @@max_connections, @@max_user_connections, COUNT(*) FROM information_schema.processlist")
	if err != nil {
		return 0, err
	}
	connected, err := c.Query(ctx, "SHOW GLOBAL STATUS LIKE 'Threads_connected'")
	if err != nil || len(connected) == 0 {
		return 0, err
	}
	number := func(text string) int {
		n, _ := strconv.Atoi(text) // a server that gives none has no room
		return n
	}
	room := number(limits[0][0]) - number(connected[0][1])
	if own := number(limits[0][1]); own != 0 {
		room = min(room, own-number(limits[0][2]))
	}
	return room, nil
}
