package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Client returns the server's own client, ready to run a statement.
func (db *DB) Client(statement string) *exec.Cmd {
	db.t.Helper()
	program, args := "mariadb", []string{
		"--no-defaults", "--host=127.0.0.1", "--port=" + strconv.Itoa(db.Port), "--user=" + User, "--skip-ssl",
		"--default-character-set=utf8mb4", "--local-infile", "--batch", "--raw", "--quick", "--skip-column-names",
		"--execute=" + statement, db.Name,
	}
	if db.System == PostgreSQLSystem {
		// Not the psql on Debian's PATH, which is a script and slow to start.
		program = filepath.Join(filepath.Dir(db.server.process.Path), "psql")
		args = []string{
			"-X", "-c", statement,
			fmt.Sprintf("host=127.0.0.1 port=%d dbname=%s user=%s sslmode=disable", db.Port, db.Name, User),
		}
	}
	cmd := exec.CommandContext(db.t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "PGPASSWORD="+Password, "PGCLIENTENCODING=UTF8", "MYSQL_PWD="+Password)
	return cmd
}

// Program returns one of PostgreSQL's own, such as pg_dump, ready to work on the database.
func (db *DB) Program(name string, args ...string) *exec.Cmd {
	client := db.Client("")
	cmd := exec.CommandContext(db.t.Context(), filepath.Join(filepath.Dir(client.Path), name), append(args, client.Args[len(client.Args)-1])...)
	cmd.Env = client.Env
	return cmd
}

// Checkpoint has PostgreSQL write out what it has put off, so that a timed run does not pay for an earlier one.
func (db *DB) Checkpoint() {
	db.t.Helper()
	if db.System != PostgreSQLSystem {
		return
	}
	if err := db.server.exec("CHECKPOINT"); err != nil {
		db.t.Fatal(err)
	}
}
