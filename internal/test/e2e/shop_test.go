package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// shopTables are those of newShop, of which store and staff refer to each other, staff to itself, and log has no key.
var shopTables = []string{"customer", "log", "orders", "staff", "store"}

const shopRows = 20 + 3 + 100 + 3 + 2

// newShop fills a database with a few tables that foreign keys tie together.
func newShop(db *testserver.DB) *testserver.DB {
	serial, storeKey := "int AUTO_INCREMENT PRIMARY KEY", ""
	switch db.System {
	case testserver.PostgreSQLSystem:
		serial = "serial PRIMARY KEY"
	case testserver.SQLiteSystem:
		serial, storeKey = "INTEGER PRIMARY KEY AUTOINCREMENT", ", FOREIGN KEY (manager_id) REFERENCES staff (id)"
	}
	db.Exec(
		"CREATE TABLE store (id int PRIMARY KEY, manager_id int"+storeKey+")",
		"CREATE TABLE staff (id int PRIMARY KEY, store_id int NOT NULL, boss_id int, "+
			"FOREIGN KEY (store_id) REFERENCES store (id), FOREIGN KEY (boss_id) REFERENCES staff (id))",
		"CREATE TABLE customer (id "+serial+", email varchar(40) NOT NULL, tier varchar(10) NOT NULL DEFAULT 'basic', UNIQUE (email))",
		"CREATE TABLE orders (id "+serial+", customer_id int NOT NULL, day date NOT NULL, total decimal(8,2), "+
			"FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE)",
		"CREATE INDEX orders_by_day ON orders (day)",
		"CREATE TABLE log (message varchar(20))",
		"INSERT INTO store VALUES (1, NULL), (2, NULL)",
		"INSERT INTO staff VALUES (3, 1, NULL), (2, 2, 3), (1, 1, 2)",
		"UPDATE store SET manager_id = id",
		"INSERT INTO customer (email) SELECT concat('c', n) FROM "+db.Numbers(20)+" ORDER BY n",
		"INSERT INTO orders (customer_id, day, total) SELECT n % 20 + 1, '2026-03-01', n FROM "+db.Numbers(100)+" ORDER BY n",
		"UPDATE orders SET day = '2026-03-02' WHERE id > 60",
		"INSERT INTO log VALUES ('a'), ('a'), (NULL)",
	)
	if storeKey == "" {
		db.Exec("ALTER TABLE store ADD FOREIGN KEY (manager_id) REFERENCES staff (id)")
	}
	return db
}

// sameShop compares the two ends without waybill.
func sameShop(t *testing.T, from, to *testserver.DB) {
	t.Helper()
	for _, query := range []string{
		"SELECT * FROM store ORDER BY id", "SELECT * FROM staff ORDER BY id", "SELECT id, email, tier FROM customer ORDER BY id",
		"SELECT id, customer_id, substr(concat(day), 1, 10), total FROM orders ORDER BY id", "SELECT coalesce(message, '') FROM log ORDER BY 1",
	} {
		plain := strings.NewReplacer(".00", "")
		equal(t, query, plain.Replace(strings.Join(to.Rows(query), " ")), plain.Replace(strings.Join(from.Rows(query), " ")))
	}
}

// shopOf returns a shop and its copy, in two databases of one system.
func shopOf(u *user, db *testserver.DB) (from, to *testserver.DB) {
	from, to = newShop(db), another(u, db)
	u.copyAll(from, to).verified(shopRows)
	return from, to
}

func another(u *user, like *testserver.DB) *testserver.DB {
	switch like.System {
	case testserver.PostgreSQLSystem:
		return testserver.PostgreSQL(u.t)
	case testserver.MySQLSystem:
		return testserver.MySQL(u.t)
	}
	return testserver.SQLite(u.t)
}

func allTables(from, to *testserver.DB, flags ...string) []string {
	return append([]string{from.Login(), to.Login(), "--tables", "*"}, flags...)
}

func (u *user) copyAll(from, to *testserver.DB, flags ...string) *outcome {
	u.t.Helper()
	return u.copy(allTables(from, to, flags...)...)
}

// killedAt runs a copy that is killed at a crash point.
func (u *user) killedAt(point string, args ...string) {
	u.t.Helper()
	u.launch(crashing, append([]string{"copy"}, args...), "WAYBILL_CRASH=kill "+point).wait().exits(-1)
}

// verdicts spells those of the tables that are not VERIFIED.
func (o *outcome) verdicts(want string) *outcome {
	o.u.t.Helper()
	var got []string
	for _, table := range o.Tables {
		if table.Verdict != report.Verified {
			got = append(got, table.Target+" "+string(table.Verdict))
		}
	}
	if strings.Join(got, ", ") != want {
		o.u.t.Fatalf("the tables that are not VERIFIED are %q, want %q\n%s", got, want, o.output())
	}
	return o
}

// omitted spells the kinds and the names of what was not copied.
func (o *outcome) omitted() (omissions []string) {
	for _, omission := range o.NotCopied {
		omissions = append(omissions, omission.Kind+" "+omission.Name)
	}
	return slices.Sorted(slices.Values(omissions))
}

func refuses(t *testing.T, db *testserver.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.SQL.ExecContext(t.Context(), statement); err == nil {
			t.Errorf("the copy allows %s", statement)
		}
	}
}

// ownObjects counts the staging tables that are left, and the shop's foreign keys and its index on days.
func ownObjects(db *testserver.DB) string {
	return db.Rows(map[testserver.System]string{
		testserver.PostgreSQLSystem: `SELECT (SELECT count(*) FROM pg_class WHERE relname LIKE '_waybill_staging%'),
			(SELECT count(*) FROM pg_constraint WHERE contype = 'f'), (SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%(day)')`,
		testserver.MySQLSystem: `SELECT
			(SELECT count(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name LIKE '_waybill_staging%'),
			(SELECT count(*) FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()),
			(SELECT count(*) FROM information_schema.statistics WHERE table_schema = DATABASE() AND column_name = 'day')`,
		testserver.SQLiteSystem: `SELECT (SELECT count(*) FROM sqlite_schema WHERE name LIKE '_waybill_staging%'),
			(SELECT count(*) FROM sqlite_schema, pragma_foreign_key_list(name)), (SELECT count(*) FROM sqlite_schema WHERE name LIKE '%by_day')`,
	}[db.System])[0]
}

const wholeShop = "0|4|1"
