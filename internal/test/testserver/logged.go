package testserver

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	loggedPostgres = sync.OnceValues(startLoggedPostgres)
	loggedMySQL    = sync.OnceValues(startLoggedMySQL)
)

// LoggedPostgreSQL is [PostgreSQL] on a server whose changes the account may follow.
func LoggedPostgreSQL(t testing.TB) *DB {
	t.Helper()
	return require(t, loggedPostgres).postgresDatabase(t)
}

// OwnLoggedPostgreSQL is [LoggedPostgreSQL] on a server that only this test uses.
func OwnLoggedPostgreSQL(t testing.TB) *DB {
	t.Helper()
	return own(t, startLoggedPostgres).postgresDatabase(t)
}

// LoggedMySQL is [MySQL] on a server that keeps a binlog, with GTIDs.
func LoggedMySQL(t testing.TB) *DB {
	t.Helper()
	return require(t, loggedMySQL).mysqlDatabase(t)
}

// OwnLoggedMySQL is [LoggedMySQL] on a server that only this test uses.
func OwnLoggedMySQL(t testing.TB) *DB {
	t.Helper()
	return own(t, startLoggedMySQL).mysqlDatabase(t)
}

func startLoggedPostgres() (*server, error) {
	s, err := startPostgres("-c", "wal_level=logical", "-c", "max_replication_slots=100", "-c", "max_wal_senders=50")
	if err != nil {
		return nil, err
	}
	return s, s.exec("ALTER ROLE " + User + " REPLICATION")
}

var serverIDs atomic.Int64

func startLoggedMySQL() (*server, error) {
	settings := []string{"--log-bin=binlog", "--log-slave-updates", "--server-id=" + strconv.FormatInt(serverIDs.Add(1), 10)}
	if IsMariaDB() {
		settings = append(settings, "--binlog-format=ROW")
	} else {
		settings = append(settings, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	}
	if !Durable {
		settings = append(settings, "--sync-binlog=0")
	}
	return startMySQL(settings...)
}

// PGBench returns a command that runs pgbench on the database.
func (db *DB) PGBench(ctx context.Context, args ...string) *exec.Cmd {
	db.t.Helper()
	program := require(db.t, func() (string, error) {
		initdb, err := findInitdb()
		return filepath.Join(filepath.Dir(initdb), "pgbench"), err
	})
	cmd := exec.CommandContext(ctx, program, append(args, "-h", "127.0.0.1", "-p", strconv.Itoa(db.Port), "-U", User, db.Name)...)
	cmd.Env = []string{"PGPASSWORD=" + Password, "PGSSLMODE=disable"}
	return cmd
}

// Administer runs statements as the server's administrator, outside the test's database.
func (db *DB) Administer(statements ...string) *DB {
	db.t.Helper()
	if err := db.server.exec(statements...); err != nil {
		db.t.Fatal(err)
	}
	return db
}

// AsReplica lets the account turn a PostgreSQL database's triggers and foreign keys off, as a follower's target must.
func (db *DB) AsReplica() *DB {
	db.t.Helper()
	const grantsParameters = 15
	if db.System != PostgreSQLSystem {
		return db
	}
	if db.Before(grantsParameters) {
		return db.Administer("ALTER ROLE " + User + " IN DATABASE " + db.Name + " SET session_replication_role = replica")
	}
	granting.Lock()
	defer granting.Unlock()
	return db.Administer("GRANT SET ON PARAMETER session_replication_role TO " + User)
}

// granting is held for a grant that all of a server's databases share.
var granting sync.Mutex

// Replicate makes a server of its own a replica of another, from that one's present state and its empty database.
// It returns the database there, and what has the replica catch up and then stop.
func (db *DB) Replicate(primary *DB) (copied *DB, catchUp func()) {
	db.t.Helper()
	change := fmt.Sprintf("CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = '%s', MASTER_PASSWORD = '%s', ",
		primary.Port, User, Password)
	executed, wait, replica := "SELECT @@GLOBAL.gtid_executed", "SELECT WAIT_FOR_EXECUTED_GTID_SET('%s')", "SLAVE"
	statements := []string{"RESET MASTER", "SET GLOBAL gtid_purged = '%s'", change + "MASTER_AUTO_POSITION = 1"}
	switch {
	case IsMariaDB():
		executed, wait = "SELECT @@gtid_binlog_pos", "SELECT MASTER_GTID_WAIT('%s')"
		statements[1], statements[2] = "SET GLOBAL gtid_slave_pos = '%s'", change+"MASTER_USE_GTID = slave_pos"
	case !db.Before(8):
		renamed := strings.NewReplacer("CHANGE MASTER", "CHANGE REPLICATION SOURCE", "MASTER_", "SOURCE_")
		statements[0], statements[2], replica = "RESET BINARY LOGS AND GTIDS", renamed.Replace(statements[2])+", SOURCE_SSL = 1", "REPLICA"
	}
	statements[1] = fmt.Sprintf(statements[1], primary.Rows(executed)[0])
	db.Administer("CREATE DATABASE " + primary.Name + " CHARACTER SET utf8mb4").Administer(statements...)
	return db.server.openMySQL(db.t, primary.Name), func() {
		db.Administer("START "+replica, fmt.Sprintf(wait, primary.Rows(executed)[0]), "STOP "+replica)
	}
}
