package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// peerSeconds is how long another tool may take.
const peerSeconds = "90"

// otherTools enters each that is installed and can take the route, set up as its own documents advise.
func (r route) otherTools() (entrants []*entrant) {
	for _, enter := range []func() *entrant{r.pgloader, r.pgcopydb, r.duckDBAlone, r.ingestr, r.dlt, r.dataX} {
		if e := enter(); e != nil {
			entrants = append(entrants, e)
		}
	}
	return entrants
}

// peer returns nil if the program is not installed.
func (r route) peer(name, program string, args ...string) *entrant {
	if _, err := exec.LookPath(program); err != nil {
		return nil
	}
	e := r.entrant(name, r.command("timeout", append([]string{peerSeconds, program}, args...)...))
	e.peer = true
	return e
}

// headed is for a peer whose files start with the columns' names.
func (r route) headed(e *entrant) *entrant {
	if e != nil && isFiles(r.to) {
		e.check = func(output string) error {
			for _, name := range r.list("out/part*") {
				_, rows, _ := strings.Cut(r.read(name), "\n")
				r.write(name, rows)
			}
			return r.arrived(output)
		}
	}
	return e
}

func peerURL(db *testserver.DB) string {
	url := fmt.Sprintf("%s://%s:%s@127.0.0.1:%d/%s", strings.ToLower(string(db.System)), testserver.User, testserver.Password, db.Port, db.Name)
	if db.System == testserver.PostgreSQLSystem {
		url += "?sslmode=disable"
	}
	return url
}

// peerEnds returns URLs, or the paths of files.
func (r route) peerEnds() (from, to string) {
	from, to = r.path(r.table.name+".csv"), r.path("out/part")
	if !isFiles(r.from) {
		from = peerURL(r.sources[r.from])
	}
	if !isFiles(r.to) {
		to = peerURL(r.targets[r.to])
	}
	return from, to
}

func (r route) pgloader() *entrant {
	const options = "WITH data only, prefetch rows = 10000 INCLUDING ONLY TABLE NAMES MATCHING 'orders'"
	from, to := r.peerEnds()
	var script string
	switch {
	case r.to != testserver.PostgreSQLSystem:
		return nil
	case r.from == csvFiles:
		script = fmt.Sprintf("LOAD CSV FROM '%s' WITH ENCODING UTF8 INTO %s TARGET TABLE orders WITH fields terminated by ',', "+
			`fields optionally enclosed by '"', fields escaped by double-quote, keep unquoted blanks;`, from, to)
	case r.from == testserver.PostgreSQLSystem:
		script = fmt.Sprintf("LOAD DATABASE FROM %s INTO %s %s IN SCHEMA 'public';", from, to, options)
	default:
		script = fmt.Sprintf("LOAD DATABASE FROM %s INTO %s %s ALTER SCHEMA '%s' RENAME TO 'public';", from, to, options, r.sources[r.from].Name)
	}
	return r.peer("pgloader", "pgloader", "--root-dir", r.path("pgloader"), r.write("pgloader.load", script))
}

func (r route) pgcopydb() *entrant {
	if r.from != testserver.PostgreSQLSystem || r.to != testserver.PostgreSQLSystem {
		return nil
	}
	from, to := r.peerEnds()
	return r.peer("pgcopydb", "pgcopydb", "copy", "table-data", "--restart", "--not-consistent", "--dir", r.path("pgcopydb"),
		"--filters", r.write("filters.ini", "[include-only-table]\npublic.orders\n"), "--table-jobs", "2",
		"--split-tables-larger-than", "80MB", "--source", from, "--target", to)
}

// duckDBAlone takes part if DuckDB already has its extensions for the two servers.
func (r route) duckDBAlone() *entrant {
	const load = "SET autoinstall_known_extensions = false; LOAD postgres; LOAD mysql; SET preserve_insertion_order = false; "
	if !testserver.HasLake() || exec.CommandContext(r.t.Context(), testserver.DuckDBProgram(r.t), "-c", load).Run() != nil {
		return nil
	}
	attach := func(url, name string, system testserver.System) string {
		extension := map[testserver.System]string{testserver.PostgreSQLSystem: "postgres", testserver.MySQLSystem: "mysql"}[system]
		return fmt.Sprintf("ATTACH '%s' AS %s (TYPE %s); ", url, name, extension)
	}
	from, to := r.peerEnds()
	script, rows := load, duckDBReading(from)
	if !isFiles(r.from) {
		script, rows = script+attach(from, "s", r.from), "FROM s.orders"
	}
	if isFiles(r.to) {
		script += fmt.Sprintf("COPY (%s) TO '%s' (FORMAT csv, HEADER false)", rows, to)
	} else {
		script += attach(to, "t", r.to) + "INSERT INTO t.orders " + rows
	}
	return r.peer("DuckDB", testserver.DuckDBProgram(r.t), "-c", script)
}

// duckDBReading returns a query of the orders in a CSV file.
func duckDBReading(path string) string {
	const types = "['bigint', 'int', 'int', 'decimal(12, 2)', 'double', 'text', 'text', 'text', 'text', 'date', 'timestamp', 'boolean']"
	return "FROM read_csv('" + path + `', header = false, quote = '"', escape = '"', allow_quoted_nulls = false, types = ` + types + ")"
}

func (r route) ingestr() *entrant {
	from, to := r.peerEnds()
	fromTable, toTable := "public.orders", "public.orders"
	if r.from == testserver.MySQLSystem {
		fromTable = r.sources[r.from].Name + ".orders"
	}
	if r.to == testserver.MySQLSystem {
		toTable = r.targets[r.to].Name + ".orders"
	}
	if isFiles(r.from) { // it needs the columns' names
		const names = "id,customer_id,quantity,amount,weight_kg,status,customer_name,address,note,ship_date,created_at,is_paid\n"
		from = "csv://" + r.path(r.write("headed.csv", names+r.read("orders.csv")))
	}
	if isFiles(r.to) {
		to = "csv://" + to + ".csv"
	}
	return r.headed(r.peer("ingestr", "ingestr", "ingest", "--yes", "--progress", "log", "--incremental-strategy", "append",
		"--schema-naming", "direct", "--extract-parallelism", "2", "--columns", "is_paid:bool",
		"--source-uri", from, "--source-table", fromTable, "--dest-uri", to, "--dest-table", toTable))
}

func (r route) dlt() *entrant {
	dlt, err := exec.LookPath("dlt")
	script, _ := filepath.Abs("testdata/dlt_copy.py") // the working folder is known
	if err != nil {
		return nil
	}
	from, to := r.peerEnds()
	return r.headed(r.peer("dlt", filepath.Join(filepath.Dir(dlt), "python"), script, from, to))
}

// dataX gets larger batches, the drivers' settings that send them as one, and a shorter sleep between its polls.
func (r route) dataX() *entrant {
	home := os.Getenv("DATAX_HOME")
	if home == "" {
		return nil
	}
	job := strings.NewReplacer(
		"{job:", "{core: {container: {job: {sleepInterval: 100}}}, job:",
		"?sslmode=disable", "?sslmode=disable&reWriteBatchedInserts=true&useSSL=false&characterEncoding=UTF-8",
	).Replace(r.read(r.jobFile(2, "batchSize: 4096")))
	return r.peer("DataX", "python3", filepath.Join(home, "bin", "datax.py"), r.path(r.write("datax.json", job)))
}

// reladiff compares every column, on two threads. It prints two lines for a changed row.
func (r route) reladiff(differences int) *entrant {
	const columns = "customer_id quantity amount weight_kg status customer_name address note ship_date created_at is_paid"
	from, to := r.peerEnds()
	args := []string{"150", "reladiff", from, r.table.name, to, r.table.name, "--key-columns", "id", "--threads", "2", "--algorithm", "hashdiff"}
	for column := range strings.FieldsSeq(columns) {
		args = append(args, "--columns", column)
	}
	if _, err := exec.LookPath("reladiff"); err != nil {
		return nil
	}
	return &entrant{name: "reladiff", peer: true, prepare: func() {}, pipelines: r.command("timeout", args...), check: func(output string) error {
		keys := map[string]bool{}
		for line := range strings.Lines(output) {
			if fields := strings.Fields(line); len(fields) > 1 && (fields[0] == "-" || fields[0] == "+") {
				keys[fields[1]] = true
			}
		}
		if len(keys) != differences {
			return fmt.Errorf("it finds %d rows that differ, and there are %d", len(keys), differences)
		}
		return nil
	}}
}
