package histories

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A system is where an end keeps its rows. It is also the start of its plugins' names.
type system string

const (
	postgres system = "postgresql"
	mysql    system = "mysql"
	sqlite   system = "sqlite"
	files    system = "txtfile"
)

// A database is the test's own session on one.
type database struct {
	t      *testing.T
	system system
	url    string
	sql    *sql.DB
}

// servers are a worker's databases, which its histories use in turn.
type servers map[system]*database

func newServers(t *testing.T) servers {
	all := servers{}
	for system, engine := range map[system]testserver.Engine{postgres: testserver.PostgreSQL, mysql: testserver.MySQL} {
		db := engine(t)
		db.SQL.SetMaxOpenConns(1) // so any other session is waybill's
		all[system] = &database{t: t, system: system, url: db.URL(), sql: db.SQL}
	}
	return all
}

func openSQLite(t *testing.T, path string) *database {
	db, err := sql.Open("sqlite3", path)
	if err != nil {
		t.Fatal(err)
	}
	return &database{t: t, system: sqlite, url: "jdbc:sqlite:" + path, sql: db}
}

func (db *database) exec(format string, args ...any) {
	statement := fmt.Sprintf(format, args...)
	if _, err := db.sql.ExecContext(db.t.Context(), statement); err != nil {
		db.t.Fatalf("%s: %v", statement, err)
	}
}

// lines gives each row of a query with its values joined by commas.
func (db *database) lines(query string) (lines []string) {
	rows, err := db.sql.QueryContext(db.t.Context(), query)
	if err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	names, _ := rows.Columns() // it fails only once they are closed
	values := make([]sql.NullString, len(names))
	targets := make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			db.t.Fatalf("%s: %v", query, err)
		}
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = null
			if value.Valid {
				texts[i] = value.String
			}
		}
		lines = append(lines, strings.Join(texts, ","))
	}
	if err := rows.Err(); err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	return lines
}

var otherSessions = map[system]string{
	postgres: `SELECT pid FROM pg_stat_get_activity(NULL) WHERE pid <> pg_backend_pid() AND client_port IS NOT NULL
		AND datid = (SELECT oid FROM pg_database WHERE datname = current_database())`,
	mysql: "SELECT id FROM information_schema.processlist WHERE db = database() AND id <> connection_id()",
}

// awaitOthers waits for the sessions of a killed process to end, as one may still be committing.
func (db *database) awaitOthers() {
	query, isServer := otherSessions[db.system]
	deadline := time.Now().Add(patience)
	for isServer && len(db.lines(query)) > 0 {
		if time.Now().After(deadline) {
			db.t.Fatalf("a killed process still has sessions on %s", db.system)
		}
		time.Sleep(2 * time.Millisecond)
	}
}
