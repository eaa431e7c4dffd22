package testserver

import (
	"strconv"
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
