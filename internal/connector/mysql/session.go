package mysql

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const noSelectLimit = "18446744073709551615"

// A session is what a connection learned of its server.
type session struct {
	// id names the session, and identity its server.
	id, identity string
	// ownLock, if set, is a lock that only this session has ever held.
	ownLock string
	version
	// prepares is false of the systems that only speak the protocol, which claim to be MySQL 5.
	prepares bool
	// numbersRows is set unless the server is known not to say which row a warning is about.
	numbersRows bool
	sqlMode     []string
	loadData    bool
	maxPacket   int
	// shown is the clock on which users see a TIMESTAMP, or nil if that is unknown.
	shown *time.Location
	// offset is the session's distance from UTC in seconds. If fixed is set it
	// always was, and the digits of a TIMESTAMP tell its instant.
	offset int
	fixed  bool
	// clock is nil until digits have to be turned into instants here.
	clock clock
}

// The eighth column is not 0 if the clocks change between January and July.
const sessionQuery = `SELECT VERSION(), @@sql_mode, @@local_infile, @@max_allowed_packet, @@time_zone, @@system_time_zone,
	TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW()),
	ROUND(UNIX_TIMESTAMP(MAKEDATE(YEAR(NOW()), 200)) - UNIX_TIMESTAMP(MAKEDATE(YEAR(NOW()), 15))) % 86400, CONNECTION_ID(), ` +
	identityOf

// liftedLimits turns off the time limits that an account or a server sets. They suit the peers' many
// short statements, but here a statement moves a whole split, and a transaction may wait for the others.
// MySQL reads the comments that begin with !, and MariaDB those with M!.
const liftedLimits = "SET wait_timeout = 604800 " +
	"/*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */"

// liftedStatementLimits is left out for hooks, whose statements are the job's own.
const liftedStatementLimits = " /*!50708 , max_execution_time = 0 */ /*M!100101 , max_statement_time = 0 */"

func (c *conn) liftLimits(ctx context.Context) error {
	statement := liftedLimits
	if c.role != sqldb.Script {
		statement += liftedStatementLimits
	}
	return unlessRefused(c.Exec(ctx, statement)) // a system that only speaks the protocol may lack them
}

// takeOwnLock lets another connection prove which session is this one.
func (c *conn) takeOwnLock(ctx context.Context) error {
	if c.tiDB {
		return nil
	}
	name := "waybill:" + rand.Text()
	locked, err := c.TryLock(ctx, name)
	if locked {
		c.ownLock = name
	}
	return unlessRefused(err)
}

func (c *conn) setUp(ctx context.Context, log *slog.Logger) error {
	if err := c.liftLimits(ctx); err != nil {
		return err
	}
	if err := sqldb.RunSession(ctx, c, slices.Concat(
		// By default a server gives up on a reader that a slow target holds back for a minute.
		[]config.Phrase{{Text: "SET NAMES utf8mb4, net_write_timeout = 3600"}},
		c.server.Session,
		// These outrank the job's, or rows would be garbled, lost or left uncommitted.
		[]config.Phrase{{Text: "SET NAMES utf8mb4, autocommit = 1, sql_select_limit = " + noSelectLimit}},
	)); err != nil {
		return err
	}
	if c.server.TLSWanted {
		if rows, err := c.Query(ctx, "SHOW STATUS LIKE 'Ssl_cipher'"); err == nil && len(rows) == 1 && rows[0][1] == "" {
			log.Warn(c.server.String() + " offers no TLS, so the connection is not encrypted; sslMode=REQUIRED would refuse it")
		}
	}
	rows, err := c.Query(ctx, sessionQuery)
	if err != nil {
		return err
	}
	row := rows[0]
	c.id, c.identity = row[8], row[9]
	c.version = parseVersion(row[0])
	c.sqlMode = strings.Split(row[1], ",")
	c.numbersRows, c.prepares = c.mariaDB, c.mariaDB || !strings.HasPrefix(row[0], "5.")
	// TiDB's LOAD DATA may commit by itself, and so apart from its receipt.
	c.loadData = (row[2] == "1" || row[2] == "ON") && !c.dialect.noLoadData && !c.tiDB
	c.maxPacket, _ = strconv.Atoi(row[3])
	c.offset, _ = strconv.Atoi(row[6])
	c.learnZone(row[4], row[5], row[7] != "0")
	if err := c.takeOwnLock(ctx); err != nil {
		return err
	}
	if c.server.Replica {
		if err := c.actAsReplica(ctx); err != nil {
			return err
		}
	}
	if c.role == sqldb.Write {
		return c.tuneForWriting(ctx)
	}
	return nil
}

func (c *conn) learnZone(zone, systemZone string, seasonal bool) {
	c.fixed = strings.Contains(zone, ":") || zone == "UTC" || zone == "SYSTEM" && systemZone == "UTC"
	c.shown = c.server.Zone
	if c.shown == nil && zone != "SYSTEM" {
		c.shown, _ = record.ParseZone(zone)
	}
	if c.shown == nil && !seasonal {
		c.shown = time.FixedZone(c.offsetText(), c.offset)
	}
}

func (s *session) offsetText() string {
	return time.Unix(0, 0).In(time.FixedZone("", s.offset)).Format("-07:00")
}

// tuneForWriting turns off the modes under which a value would not arrive as it
// was sent. The zone is pinned to its present offset: a TIMESTAMP then has one
// spelling even when the clocks go back, and NOW() in a default keeps its digits.
func (c *conn) tuneForWriting(ctx context.Context) error {
	c.sqlMode = slices.DeleteFunc(c.sqlMode, func(mode string) bool {
		return mode == "" || mode == "NO_BACKSLASH_ESCAPES" || mode == "EMPTY_STRING_IS_NULL"
	})
	c.sqlMode, c.fixed = append(c.sqlMode, "NO_AUTO_VALUE_ON_ZERO"), true
	return c.Exec(ctx, fmt.Sprintf("SET sql_mode = '%s', sql_notes = 0, time_zone = '%s'",
		strings.Join(c.sqlMode, ","), c.offsetText()))
}

func (s *session) strict() bool {
	return slices.ContainsFunc(s.sqlMode, func(mode string) bool { return strings.HasPrefix(mode, "STRICT_") })
}
