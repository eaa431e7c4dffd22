package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// manyTables are the work of a race that copies many tables into an empty PostgreSQL.
type manyTables struct {
	*track
	from, to     *testserver.DB
	tables, rows int
}

// database has tables of equal size, each with a key, two more indexes and, but for every tenth, a foreign key.
func (k *track) database(system testserver.System, tables, rows int) manyTables {
	d := manyTables{track: k, from: another(k.user, k.sources[system]), to: testserver.PostgreSQL(k.t), tables: tables, rows: rows}
	moment := map[bool]string{true: "timestamp", false: "datetime(6)"}[system == testserver.PostgreSQLSystem]
	for i := range tables {
		d.from.Exec(
			fmt.Sprintf("CREATE TABLE t%d (id bigint PRIMARY KEY, parent_id bigint NOT NULL, name varchar(40) NOT NULL, "+
				"amount decimal(12,2), created_at %s, note text)", i, moment),
			fmt.Sprintf("INSERT INTO t%d SELECT n, n * 7 %% %d + 1, md5(concat(n, 'x')), n %% 9999 / 100.0, '2026-03-01 12:00:00', "+
				"repeat(md5(concat(n)), 2) FROM %s", i, rows/tables, d.from.Numbers(rows/tables)),
			fmt.Sprintf("CREATE INDEX t%d_parent ON t%[1]d (parent_id)", i),
			fmt.Sprintf("CREATE INDEX t%d_name ON t%[1]d (name)", i))
		if i%10 != 0 {
			d.from.Exec(fmt.Sprintf("ALTER TABLE t%d ADD FOREIGN KEY (parent_id) REFERENCES t%d (id)", i, i-1))
		}
	}
	if system == testserver.PostgreSQLSystem {
		d.from.Exec("VACUUM (FREEZE, ANALYZE)")
	}
	return d
}

func (d manyTables) entrant(name string, commands func() pipeline) *entrant {
	return &entrant{name: name, prepare: d.empty, pipelines: func() []pipeline { return []pipeline{commands()} }, check: d.arrived}
}

// empty drops one table at a time, as a transaction has room for only so many locks.
func (d manyTables) empty() {
	for i := range d.tables {
		d.to.Exec(fmt.Sprintf("DROP TABLE IF EXISTS t%d CASCADE", i))
	}
	d.to.Exec("DROP TABLE IF EXISTS _waybill_receipts", "VACUUM").Checkpoint()
}

// arrived has the servers count the rows, the indexes and the foreign keys, and sum the amounts.
func (d manyTables) arrived(string) error {
	for i := range d.tables {
		query := fmt.Sprintf("SELECT count(*), sum(amount), max(name) FROM t%d", i)
		if err := sameDigest(d.to.Rows(query)[0], d.from.Rows(query)[0]); err != nil {
			return err
		}
	}
	built := d.to.Rows(`SELECT (SELECT count(*) FROM pg_indexes WHERE tablename ~ '^t\d'), count(*) FROM pg_constraint WHERE contype = 'f'`)
	return sameDigest(built[0], fmt.Sprint(3*d.tables, "|", d.tables-(d.tables+9)/10))
}

func (d manyTables) command(program string, args ...string) func() pipeline {
	return func() pipeline { return route{track: d.track}.command(program, args...)()[0] }
}

func (d manyTables) waybill(goal float64) *entrant {
	e := d.entrant("waybill", d.command(binary, "copy", d.from.Login(), d.to.Login(), "--tables", "*"))
	e.goal, e.check = goal, func(output string) error {
		if !strings.Contains(output, fmt.Sprintf(" %s VERIFIED\n", humanize.Count(int64(d.tables)))) {
			return errors.New("not every table is VERIFIED")
		}
		return d.arrived(output)
	}
	return e
}

func (d manyTables) againstDump(goal float64) []*entrant {
	dump := d.entrant("pg_dump | psql", func() pipeline {
		return pipeline{d.from.Program("pg_dump"), d.to.Program("psql", "-X", "-q", "-v", "ON_ERROR_STOP=1")}
	})
	entrants := []*entrant{baseline(dump), d.waybill(goal)}
	if _, err := exec.LookPath("pgcopydb"); err == nil && d.peers {
		peer := d.entrant("pgcopydb", d.command("pgcopydb", "clone", "--restart", "--dir", d.path("pgcopydb"),
			"--table-jobs", "2", "--index-jobs", "2", "--source", peerURL(d.from), "--target", peerURL(d.to)))
		peer.peer = true
		entrants = append(entrants, peer)
	}
	return entrants
}

// againstPgloader has waybill race alone where that is not installed.
func (d manyTables) againstPgloader(goal float64) []*entrant {
	if _, err := exec.LookPath("pgloader"); err != nil || !d.peers {
		return []*entrant{baseline(d.waybill(0))}
	}
	script := fmt.Sprintf("LOAD DATABASE FROM %s INTO %s WITH prefetch rows = 10000 ALTER SCHEMA '%s' RENAME TO 'public';",
		peerURL(d.from), peerURL(d.to), d.from.Name)
	loader := d.entrant("pgloader", d.command("pgloader", "--root-dir", d.path("pgloader"), d.write("database.load", script)))
	return []*entrant{baseline(loader), d.waybill(goal)}
}
