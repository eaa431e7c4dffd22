package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// MySQL cannot share a snapshot. But snapshots that begin with no commit to a table between
// them see the same rows of it, and that holds if it stands idle, or is locked for that moment.

var _ sqldb.Snapshotter = (*conn)(nil)

// longestStall bounds how long the application's writes can wait, for the lock's turn and then for its release.
const longestStall = 900 * time.Millisecond

// briefLocks sets the server's own limits, which hold even if this process freezes. InnoDB takes part only outside autocommit.
const briefLocks = "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, wait_timeout = 1, innodb_table_locks = 1, autocommit = 0"

const erLockWaitTimeout = 1205

type beginFunc = func(context.Context, string) error

func (c *conn) Align(ctx context.Context, relations []sqldb.Relation, begin beginFunc) (sqldb.Alignment, error) {
	var tables []string
	for _, relation := range relations {
		tables = append(tables, relation.Table)
	}
	slices.Sort(tables)
	tables = slices.Compact(tables)
	if tables[0] == "" {
		return sqldb.Alignment{Apart: "MySQL cannot give several connections one snapshot of a join or a subquery"}, begin(ctx,
			"")
	}
	if c.tiDB { // which may accept LOCK TABLES and lock nothing
		return sqldb.Alignment{Apart: "TiDB cannot be made to give several connections one snapshot"}, begin(ctx, "")
	}
	idle, err := c.whileIdle(ctx, tables, begin)
	if idle || err != nil {
		return sqldb.Alignment{}, err
	}
	apart, err := c.whileLocked(ctx, tables, begin)
	if apart != "" && err == nil {
		err = begin(ctx, "")
	}
	return sqldb.Alignment{Apart: apart}, err
}

// whileIdle reports whether the snapshots began with no commit to the tables just before or during that.
func (c *conn) whileIdle(ctx context.Context, tables []string, begin beginFunc) (bool, error) {
	if !c.timesCommits(ctx) {
		return false, nil
	}
	before := c.lastCommits(ctx, tables)
	if before == nil {
		return false, nil
	}
	if err := begin(ctx, ""); err != nil {
		return false, err
	}
	return slices.Equal(before, c.lastCommits(ctx, tables)), nil
}

// untimed finds the versions that do not note when a table last changed.
var untimed = regexp.MustCompile(`(?i)^5\.[0-6]\.|^10\.[01]\.|oceanbase|vitess`)

func (c *conn) timesCommits(ctx context.Context) bool {
	_ = c.Exec(ctx, "SET information_schema_stats_expiry = 0") // only servers that cache the times have this
	// A replica on shared storage is read-only, and does not see commits happen.
	rows, err := c.Query(ctx, "SELECT VERSION(), @@innodb_read_only + 0")
	return err == nil && !untimed.MatchString(rows[0][0]) && rows[0][1] == "0"
}

// lastCommits returns when each table last changed, or nil if any changed just now or cannot tell.
func (c *conn) lastCommits(ctx context.Context, tables []string) (times []string) {
	const inAQuery = 50 // each of which needs a temporary table
	for some := range slices.Chunk(tables, inAQuery) {
		found := c.lastCommitsOf(ctx, some)
		if found == nil {
			return nil
		}
		times = append(times, found...)
	}
	return times
}

func (c *conn) lastCommitsOf(ctx context.Context, tables []string) []string {
	queries := make([]string, len(tables))
	for i, table := range tables {
		names := []string{"DATABASE()"}
		for _, part := range sqldb.SplitOutside(table, '.') {
			names = append(names, Dialect{}.QuoteText(strings.ReplaceAll(part[1:len(part)-1], "``", "`")))
		}
		queries[i] = fmt.Sprintf(`SELECT CONCAT(%d, ' ', IFNULL(update_time, '')) FROM information_schema.tables
			WHERE table_schema = %s AND table_name = %s AND engine = 'InnoDB' AND create_options NOT LIKE '%%partitioned%%'
			  AND (update_time IS NULL OR update_time < NOW() - INTERVAL 1 SECOND)`, i, names[len(names)-2], names[len(names)-1])
	}
	rows, err := c.Query(ctx, strings.Join(queries, " UNION ALL "))
	if err != nil || len(rows) != len(tables) {
		return nil
	}
	return slices.Concat(rows...)
}

// whileLocked returns why the snapshots could not be begun under a read lock of the tables, or "".
func (c *conn) whileLocked(ctx context.Context, tables []string, begin beginFunc) (apart string, _ error) {
	bounded, cancel := context.WithTimeout(ctx, longestStall)
	defer cancel()
	err := c.Exec(bounded, briefLocks)
	if err == nil {
		err = c.Exec(bounded, "LOCK TABLES "+strings.Join(tables, " READ, ")+" READ")
	}
	switch number := errorNumber(err); {
	case err == nil:
	case number == erDatabaseDenied, number == erTableDenied:
		return "it may be changing, and the account lacks the right LOCK TABLES, " +
			"by which several connections get one snapshot", nil
	default:
		return "it may be changing, and could not be locked within a second to give several connections one snapshot", ctx.Err()
	}
	if err := begin(ctx, ""); err != nil {
		return "", err
	}
	if err := c.Exec(ctx, "UNLOCK TABLES"); err != nil {
		return "the lock that gives several connections one snapshot was lost", ctx.Err()
	}
	return "", nil
}

func (c *conn) BeginSnapshot(ctx context.Context, _ string) error {
	if err := c.Exec(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	return c.Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
}

// Protect opens each table, which locks its definition until the transaction ends.
func (c *conn) Protect(ctx context.Context, relations []sqldb.Relation) error {
	err := c.Exec(ctx, "SET lock_wait_timeout = 1")
	for i := 0; i < len(relations) && err == nil; i++ {
		_, err = c.Query(ctx, relations[i].Query+"\nLIMIT 0")
	}
	if errorNumber(err) == erLockWaitTimeout {
		return sqldb.ErrLockQueue
	}
	return err
}
