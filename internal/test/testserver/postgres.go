package testserver

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // checks results by a way that waybill does not use
)

// initdbVariable names the initdb of another PostgreSQL, to test on in place of the system's.
const initdbVariable = "WAYBILL_TEST_INITDB"

var postgres = sync.OnceValues(func() (*server, error) { return startPostgres() })

// PostgreSQL returns a new database on a server in the zone America/Chicago.
func PostgreSQL(t testing.TB) *DB {
	t.Helper()
	return require(t, postgres).postgresDatabase(t)
}

// OwnPostgreSQL is [PostgreSQL] on a server that only this test uses, and so may restart.
func OwnPostgreSQL(t testing.TB) *DB {
	t.Helper()
	return own(t, func() (*server, error) { return startPostgres() }).postgresDatabase(t)
}

func (s *server) postgresDatabase(t testing.TB) *DB {
	t.Helper()
	name := newName()
	if err := s.exec("CREATE DATABASE " + name + " OWNER " + User); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { // WITH (FORCE) needs PostgreSQL 13
		_ = s.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '"+name+"'", "DROP DATABASE "+name)
	})
	db := &DB{System: PostgreSQLSystem, Port: s.port, Name: name, RootCert: s.path(certFile), server: s}
	return db.open(t, "pgx", fmt.Sprintf("host=127.0.0.1 port=%d dbname=%s user=%s password=%s sslmode=disable timezone=UTC "+
		"extra_float_digits=3 default_query_exec_mode=simple_protocol", s.port, name, User, Password))
}

func findInitdb() (string, error) {
	if initdb := os.Getenv(initdbVariable); initdb != "" {
		return initdb, nil
	}
	return find("initdb", "/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin")
}

func startPostgres(more ...string) (*server, error) {
	initdb, err := findInitdb()
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGQUIT)
	if err != nil {
		return nil, err
	}
	account, err := s.withoutRoot(initdb)
	if err != nil {
		return nil, err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), filepath.Join(filepath.Dir(initdb), program),
			append(args, "-D", s.path("data"))...)
		cmd.Dir = s.folder
		cmd.SysProcAttr = account()
		return cmd
	}
	if err := run(command("initdb", "-U", "admin", "--auth-local=trust", "--auth-host=md5", "--no-sync", "-E", "UTF8",
		"--locale=C")); err != nil {
		return nil, err
	}
	settings := []string{
		"-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", s.folder, "-c", "timezone=America/Chicago", "-c",
		"deadlock_timeout=100ms", "-c", "max_connections=300",
		"-c", "ssl=on", "-c", "ssl_cert_file=" + s.path(certFile), "-c", "ssl_key_file=" + s.path(keyFile),
	}
	settings = append(settings, more...)
	if !Durable {
		settings = append(settings, "-c", "fsync=off", "-c", "password_encryption=md5")
	}
	dsn := fmt.Sprintf("host=%s port=%d user=admin dbname=", s.folder, s.port)
	if err := s.serve(func() *exec.Cmd { return command("postgres", settings...) }, "pgx", dsn+"postgres"); err != nil {
		return nil, err
	}
	if err := s.exec(fmt.Sprintf("CREATE ROLE %s LOGIN CREATEROLE PASSWORD '%s'", User, Password)); err != nil {
		return nil, err
	}
	return s, givePublicSchema(dsn + "template1")
}

// givePublicSchema lets the owner of a new database say who may use that schema, as it can from PostgreSQL 15 on.
func givePublicSchema(templateDSN string) error {
	template, err := sql.Open("pgx", templateDSN)
	if err != nil {
		return err
	}
	defer template.Close()
	_, err = template.ExecContext(context.Background(), "ALTER SCHEMA public OWNER TO "+User)
	return err
}

// StandIn gives a server of [OwnPostgreSQL] what looks like a standby of another's database:
// a read-only copy of its own, under that one's name.
func (db *DB) StandIn(primary *DB) {
	db.t.Helper()
	_ = db.SQL.Close() // a template must have no sessions, and the next step says so if it does
	err := db.server.exec("CREATE DATABASE "+primary.Name+" TEMPLATE "+db.Name,
		"ALTER DATABASE "+primary.Name+" SET default_transaction_read_only = on")
	if err != nil {
		db.t.Fatal(err)
	}
}
