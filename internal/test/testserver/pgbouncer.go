package testserver

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

// A PoolMode says how long PgBouncer lends a session to a client.
type PoolMode string

// The modes.
const (
	PoolSessions     PoolMode = "session"
	PoolTransactions PoolMode = "transaction"
)

const pgbouncerSettings = `[databases]
%s = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = md5
auth_file = %s
pool_mode = %s
default_pool_size = %d
`

// Pooled returns a PostgreSQL database as reached through a PgBouncer that has so many sessions to lend.
// Its SQL is still a direct connection.
func (db *DB) Pooled(mode PoolMode, sessions int) *DB {
	db.t.Helper()
	pooled := *db
	pooled.Port = own(db.t, func() (*server, error) { return startPgBouncer(db, mode, sessions) }).port
	return &pooled
}

func startPgBouncer(db *DB, mode PoolMode, sessions int) (*server, error) {
	program, err := tool("pgbouncer/usr/sbin/pgbouncer")
	if err != nil {
		program, err = find("pgbouncer", "/usr/sbin")
	}
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf(pgbouncerSettings, db.Name, db.Port, s.port, s.path("users"), mode, sessions)
	users := fmt.Sprintf("%q %q\n", User, Password)
	if err := errors.Join(s.write("pgbouncer.ini", settings), s.write("users", users)); err != nil {
		return nil, err
	}
	account, err := s.withoutRoot(program)
	if err != nil {
		return nil, err
	}
	command := func() *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), program, s.path("pgbouncer.ini"))
		cmd.SysProcAttr = account()
		return cmd
	}
	dsn := fmt.Sprintf("host=127.0.0.1 port=%d dbname=%s user=%s password=%s sslmode=disable", s.port, db.Name, User, Password)
	if err := s.serve(command, "pgx", dsn); err != nil {
		return nil, err
	}
	return s, s.admin.Close() // which would keep one of the sessions
}
