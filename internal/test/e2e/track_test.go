package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A track has the servers and tables of the races.
type track struct {
	*user
	// rows is the size of the orders.
	rows int
	// peers lets other tools take part.
	peers   bool
	sources map[testserver.System]*testserver.DB
	targets map[testserver.System]*testserver.DB
	// digests has that of each table that has been filled, on each engine.
	digests map[string]map[testserver.System]string
}

func newTrack(t testing.TB, rows int) *track {
	t.Helper()
	pair := func() map[testserver.System]*testserver.DB {
		return map[testserver.System]*testserver.DB{testserver.PostgreSQLSystem: testserver.PostgreSQL(t), testserver.MySQLSystem: testserver.MySQL(t)}
	}
	return &track{user: newUser(t), rows: rows, sources: pair(), targets: pair(), digests: map[string]map[testserver.System]string{}}
}

// A table is what a race copies. Its key is id.
type table struct {
	name string
	rows int
	// definition has %s for the type of a date and time, and filling follows INSERT INTO the table in MariaDB.
	definition, filling string
	// columns are as mariadb must select them to feed a bulk load.
	columns []string
	// middle is the key that halves it.
	middle int
}

func (k *track) orders(name string, rows int) table {
	const note = `IFNULL(REPLACE(REPLACE(REPLACE(REPLACE(note, '\\', '\\\\'), '\t', '\\t'), '\n', '\\n'), '\r', '\\r'), '\\N')`
	return table{name, rows, ordersColumns, ordersRows + k.sources[testserver.MySQLSystem].Numbers(rows) + " ORDER BY n", []string{
		"id", "customer_id", "quantity", "amount", "weight_kg", "status", "customer_name", "address", note,
		`IFNULL(ship_date, '\\N')`, "created_at", "is_paid",
	}, rows / 2}
}

// skewedOrders have nine keys in ten at the start of their range, and the rest ever further apart.
func (k *track) skewedOrders() table {
	t := k.orders("skewed", k.rows)
	t.filling = strings.Replace(t.filling, "SELECT n,", fmt.Sprintf("SELECT if(n <= %d, n, n * n),", k.rows*9/10), 1)
	return t
}

func (k *track) manyColumns() table {
	t := table{name: "many_columns", rows: k.rows / 10, columns: []string{"id"}, middle: k.rows / 20}
	definitions, values := []string{"id bigint PRIMARY KEY"}, []string{"n"}
	for i := 1; i < 200; i++ {
		kind := [][2]string{
			{"int", "n * # % 99991"}, {"varchar(20)", "left(md5(n + #), 4 + # % 13)"},
			{"decimal(12,2)", "n * # % 99991 / 100"},
			{"%[1]s", "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n * # SECOND"},
		}[i%4]
		t.columns = append(t.columns, fmt.Sprint("c", i))
		definitions, values = append(definitions, t.columns[i]+" "+kind[0]), append(values, strings.ReplaceAll(kind[1], "#", fmt.Sprint(i)))
	}
	t.definition, t.filling = "("+strings.Join(definitions, ", ")+")", "SELECT "+strings.Join(values, ", ")+" FROM "+
		k.sources[testserver.MySQLSystem].Numbers(t.rows)+" ORDER BY n"
	return t
}

// largeValues are 1 MiB each, and hardly compress.
func (k *track) largeValues() table {
	rows, db := max(k.rows/2500, 2), k.sources[testserver.MySQLSystem]
	filling := fmt.Sprintf("SELECT n, concat(md5(n), (SELECT group_concat(md5(n) SEPARATOR '') FROM %s)) FROM %s",
		db.Numbers(1<<15-1), db.Numbers(rows))
	return table{"large_values", rows, "(id bigint PRIMARY KEY, body %[2]s)", filling, []string{"id", "body"}, rows / 2}
}

// create makes a table anew, with more constraints.
func (t table) create(db *testserver.DB, constraints ...string) {
	definition := fmt.Sprintf(t.definition+"%.0[2]s", "datetime(6)", "longtext")
	if db.System == testserver.PostgreSQLSystem {
		definition = fmt.Sprintf(t.definition+"%.0[2]s WITH (autovacuum_enabled = off)", "timestamp", "text")
	}
	db.Exec("DROP TABLE IF EXISTS "+t.name, "CREATE TABLE "+t.name+" "+definition)
	for _, constraint := range constraints {
		db.Exec("ALTER TABLE " + t.name + " ADD " + constraint)
	}
	db.Checkpoint()
}

// digest has the server count and sum the rows that meet a condition.
func (t table) digest(db *testserver.DB, where string) string {
	hash := "hashtext(t::text)"
	if db.System == testserver.MySQLSystem {
		hash = "crc32(concat_ws('|', " + strings.Join(t.columns, ", ") + "))"
	}
	return db.Rows(fmt.Sprintf("SELECT count(*), sum(%s) FROM %s t WHERE %s", hash, t.name, where))[0]
}

// halves returns the conditions of so many streams, which is 1 or 2.
func (t table) halves(streams int) []string {
	if streams == 1 {
		return []string{""}
	}
	return []string{fmt.Sprint(" WHERE id <= ", t.middle), fmt.Sprint(" WHERE id > ", t.middle)}
}

// fill puts a table in both sources, and in the files NAME.csv, NAME.0.csv and NAME.1.csv, without waybill.
func (k *track) fill(t table) table {
	k.t.Helper()
	if k.digests[t.name] != nil {
		return t
	}
	my, pg := k.sources[testserver.MySQLSystem], k.sources[testserver.PostgreSQLSystem]
	t.create(my)
	t.create(pg)
	my.Exec("INSERT INTO "+t.name+" "+t.filling, "ANALYZE TABLE "+t.name)
	k.must(t.pipe(my, pg, ""))
	pg.Exec("VACUUM (FREEZE, ANALYZE) " + t.name)
	for i, where := range t.halves(2) {
		k.must(t.dump(pg, where, k.path(fmt.Sprintf("%s.%d.csv", t.name, i))))
	}
	k.must(t.dump(pg, "", k.path(t.name+".csv")))
	k.digests[t.name] = map[testserver.System]string{testserver.MySQLSystem: t.digest(my, "true"), testserver.PostgreSQLSystem: t.digest(pg, "true")}
	if digest := k.digests[t.name][testserver.PostgreSQLSystem]; !strings.HasPrefix(digest, fmt.Sprint(t.rows, "|")) {
		k.t.Fatalf("%s has the digest %s, and should have %d rows", t.name, digest, t.rows)
	}
	return t
}

func (k *track) must(p pipeline) {
	k.t.Helper()
	if _, output, err := runTimed([]pipeline{p}); err != nil {
		k.t.Fatalf("%v\n%s", err, output)
	}
}

// pipe is the servers' own quickest way from one table to another.
func (t table) pipe(from, to *testserver.DB, where string) pipeline {
	read := from.Client("SELECT " + strings.Join(t.columns, ", ") + " FROM " + t.name + where)
	switch {
	case from.System == testserver.PostgreSQLSystem:
		return pipeline{
			from.Client("COPY (SELECT * FROM " + t.name + where + ") TO STDOUT (FORMAT binary)"),
			to.Client("COPY " + t.name + " FROM STDIN (FORMAT binary)"),
		}
	case to.System == testserver.PostgreSQLSystem:
		return pipeline{read, to.Client("COPY " + t.name + " FROM STDIN")}
	}
	return pipeline{read, to.Client("LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE " + t.name + " CHARACTER SET utf8mb4")}
}

func (t table) dump(from *testserver.DB, where, path string) pipeline {
	return pipeline{from.Client(fmt.Sprintf(`\copy (SELECT * FROM %s%s) TO '%s' (FORMAT csv)`, t.name, where, path))}
}

func (t table) load(to *testserver.DB, path string) pipeline {
	return pipeline{to.Client(fmt.Sprintf(`\copy %s FROM '%s' (FORMAT csv)`, t.name, path))}
}

// These stand in a route for files. Parquet races against the native path with CSV.
const csvFiles, parquetFiles testserver.System = "CSV", "Parquet"

func isFiles(engine testserver.System) bool { return engine == csvFiles || engine == parquetFiles }

// A route is a table's way from one engine to another.
type route struct {
	*track
	table    table
	from, to testserver.System
}

func (k *track) route(t table, from, to testserver.System) route {
	return route{k, k.fill(t), from, to}
}

// empty readies the route's end.
func (r route) empty() {
	r.t.Helper()
	if !isFiles(r.to) {
		r.table.create(r.targets[r.to])
		return
	}
	if err := os.RemoveAll(r.path("out")); err != nil {
		r.t.Fatal(err)
	}
	r.write("out/.keep", "")
}

// arrived checks that the route's end has the source's rows. Files are loaded to be checked.
func (r route) arrived(string) error {
	engine := r.to
	if isFiles(engine) {
		engine = testserver.PostgreSQLSystem
		r.table.create(r.targets[engine])
		if parquet := r.list("out/*.parquet"); parquet != nil {
			r.must(r.arrow("csv", r.path("out/part.csv"), r.path("out/*.parquet")))
		}
		for _, name := range r.list("out/part*") {
			if strings.HasSuffix(name, ".parquet") {
				continue
			}
			if _, output, err := runTimed([]pipeline{r.table.load(r.targets[engine], r.path(name))}); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
		}
	}
	return sameDigest(r.table.digest(r.targets[engine], "true"), r.digests[r.table.name][engine])
}

// arrow converts files between CSV and Parquet, so that waybill neither makes its own input nor checks its own output.
func (k *track) arrow(args ...string) pipeline {
	return pipeline{testserver.PyArrow(k.t, append([]string{"testdata/convert.py"}, args...)...)}
}

func sameDigest(got, want string) error {
	if got != want {
		return fmt.Errorf("the target's count and sum are %s, and should be %s", got, want)
	}
	return nil
}
