package testserver

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/ncruces/go-sqlite3/driver" // checks results by a way that the connector does not use
)

// Durable makes servers started from now on sync their commits, as benchmarks need.
var Durable bool

// A DB is one test's database, and a session in UTC to set it up and inspect it.
type DB struct {
	System System
	Port   int
	// Name is the database's or, for SQLite, its file.
	Name string
	// RootCert is the file that vouches for the server.
	RootCert string
	SQL      *sql.DB

	t      testing.TB
	server *server
}

// An Engine gives a test a new database.
type Engine func(testing.TB) *DB

// Each runs a test in parallel on every engine.
func Each(t *testing.T, test func(*testing.T, *DB)) {
	t.Helper()
	each(t, map[string]Engine{"postgresql": PostgreSQL, "mysql": MySQL, "sqlite": SQLite}, test)
}

// EachLedger runs a test in parallel on the engines that a ledger can be on.
func EachLedger(t *testing.T, test func(*testing.T, *DB)) {
	t.Helper()
	each(t, map[string]Engine{"postgresql": PostgreSQL, "sqlite": SQLite}, test)
}

func each(t *testing.T, engines map[string]Engine, test func(*testing.T, *DB)) {
	t.Helper()
	for name, open := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// SQLite returns a new database file.
func SQLite(t testing.TB) *DB {
	t.Helper()
	db := &DB{System: SQLiteSystem, Name: filepath.Join(t.TempDir(), "test.db")}
	return db.open(t, "sqlite3", db.Name).Exec("VACUUM")
}

var databases atomic.Int64

func newName() string { return fmt.Sprintf("test%d", databases.Add(1)) }

func (db *DB) open(t testing.TB, driver, dsn string) *DB {
	t.Helper()
	var err error
	db.SQL, err = sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	db.t = t
	t.Cleanup(func() { _ = db.SQL.Close() })
	return db
}

// Restart crashes the server, and starts it again.
func (db *DB) Restart() {
	db.t.Helper()
	db.server.crash()
	if err := db.server.start(); err != nil {
		db.t.Fatal(err)
	}
	db.SQL.SetMaxIdleConns(0) // those that it has are dead
}

// Before reports whether the server is PostgreSQL or MySQL, not MariaDB, of a major version below this one.
func (db *DB) Before(major int) bool {
	db.t.Helper()
	if db.System == SQLiteSystem || db.System == MySQLSystem && IsMariaDB() {
		return false
	}
	version := strings.TrimPrefix(db.Rows("SELECT version()")[0], "PostgreSQL ")
	var own int
	if _, err := fmt.Sscanf(version, "%d", &own); err != nil {
		db.t.Fatalf("the version %s: %v", version, err)
	}
	return own < major
}

// Guest makes an account that may not create tables, and grants it privileges such as "SELECT ON t".
func (db *DB) Guest(privileges ...string) (account string) {
	db.t.Helper()
	account = "guest_" + db.Name
	db.Exec(fmt.Sprintf("CREATE USER %s %s", account, db.PasswordClause(Password)))
	if db.System == PostgreSQLSystem {
		db.Exec("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	}
	for _, privilege := range privileges {
		db.Exec("GRANT " + privilege + " TO " + account)
	}
	return account
}

// PasswordClause is how CREATE USER and ALTER USER set a password.
func (db *DB) PasswordClause(password string) string {
	if db.System == PostgreSQLSystem {
		return "PASSWORD '" + password + "'"
	}
	return "IDENTIFIED BY '" + password + "'"
}

// URL returns a JDBC URL with the parameters. TLS is off unless they say otherwise.
func (db *DB) URL(parameters ...string) string {
	if db.System == SQLiteSystem {
		return "jdbc:sqlite:" + db.Name
	}
	if !slices.ContainsFunc(parameters, func(p string) bool { return strings.Contains(strings.ToLower(p), "ssl") }) {
		parameters = append(parameters, "sslmode=disable")
	}
	return fmt.Sprintf("jdbc:%s://127.0.0.1:%d/%s?%s",
		strings.ToLower(string(db.System)), db.Port, db.Name, strings.Join(parameters, "&"))
}

// Login returns a URL that has the account in it.
func (db *DB) Login(parameters ...string) string {
	return db.URL(append(parameters, "user="+User, "password="+Password)...)
}

// Ledger returns the database's address as a ledger.
func (db *DB) Ledger() string {
	if db.System == SQLiteSystem {
		return db.Name
	}
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", User, Password, db.Port, db.Name)
}

// Exec runs statements, and fails the test if one does.
func (db *DB) Exec(statements ...string) *DB {
	db.t.Helper()
	for _, statement := range statements {
		if _, err := db.SQL.ExecContext(db.t.Context(), statement); err != nil {
			db.t.Fatalf("%.200s: %v", statement, err)
		}
		db.enforceCheck(statement)
	}
	return db
}

// Numbers returns a subquery whose column n counts from 1 to count.
func (db *DB) Numbers(count int) string {
	switch db.System {
	case PostgreSQLSystem:
		return fmt.Sprintf("generate_series(1, %d) AS numbers(n)", count)
	case SQLiteSystem:
		return fmt.Sprintf("(WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d) SELECT n FROM "+
			"s WHERE n <= %[1]d)", count)
	}
	sum, tables := "1", []string(nil)
	for power := 1; power < count || power == 1; power *= 10 {
		sum += fmt.Sprintf(" + %d * d%[1]d.n", power)
		tables = append(tables, fmt.Sprintf("(SELECT 0 n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 "+
			"UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9) d%d", power))
	}
	return fmt.Sprintf("(SELECT %s AS n FROM %s HAVING n <= %d) numbers", sum, strings.Join(tables, ", "), count)
}

// Rows returns a query's rows, each with its values joined by |.
func (db *DB) Rows(query string) []string {
	db.t.Helper()
	rows, err := db.SQL.QueryContext(db.t.Context(), query)
	if err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	names, _ := rows.Columns()
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	var result []string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			db.t.Fatal(err)
		}
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = value.String
			if !value.Valid {
				texts[i] = "NULL"
			}
		}
		result = append(result, strings.Join(texts, "|"))
	}
	if err := rows.Err(); err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	return result
}

// Want fails the test unless a query gives these [DB.Rows], in any order.
func (db *DB) Want(query string, want ...string) {
	db.t.Helper()
	got := db.Rows(query)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		db.t.Errorf("%s\n got %.100q\nwant %.100q", query, got, want)
	}
}

// A System is a family of databases.
type System string

// The systems. MySQL includes MariaDB.
const (
	MySQLSystem      System = "MySQL"
	PostgreSQLSystem System = "PostgreSQL"
	SQLiteSystem     System = "SQLite"
)
