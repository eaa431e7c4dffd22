package audit_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/jobfile"
	"github.com/waybill-sync/waybill/internal/run/audit"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/run/runenv"
	"github.com/waybill-sync/waybill/internal/test/property"
	"github.com/waybill-sync/waybill/internal/test/runtest"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// ends are two databases, each with a table t.
type ends struct {
	*runtest.Fixture
	t        *testing.T
	from, to *testserver.DB
}

// digestingMySQL skips the test on MySQL 5, whose rows are always fetched.
func digestingMySQL(t testing.TB) *testserver.DB {
	t.Helper()
	db := testserver.MySQL(t)
	if !testserver.IsMariaDB() && db.Before(8) {
		t.Skip("MySQL 5 makes no digests")
	}
	return db
}

func eachPair(t *testing.T, test func(*testing.T, ends)) {
	t.Parallel()
	engines := map[string]testserver.Engine{"PostgreSQL": testserver.PostgreSQL, "MySQL": digestingMySQL}
	for fromName, from := range engines {
		for toName, to := range engines {
			t.Run(fromName+" to "+toName, func(t *testing.T) {
				t.Parallel()
				test(t, ends{runtest.New(t, 0), t, from(t), to(t)})
			})
		}
	}
}

// compare returns the document, with every difference among its rows.
func (e ends) compare(method audit.Method) *report.Document {
	e.t.Helper()
	j, err := jobfile.FromCopy(&connector.Copy{From: e.from.Login(), To: e.to.Login(), Table: "t", Channels: 2}, e.Secrets)
	runtest.Check(e.t, err)
	options := runenv.Options{Ledger: e.Ledger, Log: logs.Discard, Secrets: e.Secrets}
	pipe := pipeline.New(runenv.New(j, jobkey.NewSet(j, e.Identity), options), io.Discard)
	defer pipe.Close()
	var rows []report.Difference
	runtest.Check(e.t, audit.New(pipe).Compare(e.t.Context(), audit.Options{Method: method, Show: func(d *report.Difference) error {
		rows = append(rows, *d)
		return nil
	}}))
	d := pipe.Monitor.Document()
	d.Comparison.Rows = rows
	return d
}

// findings spells all that the two methods must agree on.
func findings(d *report.Document) string {
	c := *d.Comparison
	var rows []string
	for _, row := range c.Rows {
		spelled, _ := json.Marshal(row)
		rows = append(rows, string(spelled))
	}
	slices.Sort(rows)
	c.Rows, c.Digests, c.NumUnfetched = nil, nil, 0
	return fmt.Sprintf("%s %+v %v %v\n%s", d.Verdict, c, d.AlteredColumns, d.UnverifiedColumns, strings.Join(rows, "\n"))
}

// A family is types that can hold the same values, and values that are as nearly equal as they can be.
type family struct {
	postgres, mysql []string
	values          []string
}

func (f family) typesOn(db *testserver.DB) []string {
	if db.System == testserver.PostgreSQLSystem {
		return f.postgres
	}
	return f.mysql
}

// The first type of each family holds all its values exactly.
var families = []family{
	{[]string{"bigint", "numeric", "numeric(22,2)"}, []string{"bigint", "decimal(21,1)"},
		[]string{"0", "1", "10", "100", "-1", "9223372036854775807", "-9223372036854775808"}},
	{[]string{"boolean"}, []string{"boolean", "int(4) zerofill"}, []string{"'0'", "'1'"}},
	{[]string{"numeric(30,4)", "numeric", "numeric(30,2)", "bigint"}, []string{"decimal(30,4)", "decimal(30,1)", "bigint unsigned"},
		[]string{"0", "10", "1", "1.5", "1.05", "0.0001", "100.001", "9007199254740992", "9007199254740993"}},
	{[]string{"float8"}, []string{"double"}, []string{"0", "1", "0.5", "2", "0.1", "0.10000000000000002", "0.9999999999999999",
		"-0.00012345678901234567", "-0.00012345678901234565", "1e15", "1.2345678901234567e-200", "1.2345678901234568e200"}},
	{[]string{"real", "float8"}, []string{"float", "double"}, []string{"0.1", "0.10000001", "16777216", "16777218", "-1e30"}},
	{[]string{"text", "varchar(9)", "char(9)"}, []string{"text", "varchar(9) COLLATE utf8mb4_bin", "char(9)", "varchar(9) CHARSET latin1"},
		[]string{"''", "' '", "'a'", "'A'", "'a '", "'á'", "'Ã¡'", "'|'", "'1|a'", "'NULL'", "'0'", "'?source'"}},
	{[]string{"bytea"}, []string{"blob", "binary(3)"}, []string{"''", "'a'", "'A'", "'61'", "'a '"}},
	{[]string{"date", "timestamp"}, []string{"date", "datetime"}, []string{"'0001-01-01'", "'2024-02-29'", "'2020-10-10'", "'9999-12-31'"}},
	{[]string{"time", "time(0)"}, []string{"time(6)", "time(1)"}, []string{"'00:00:00'", "'10:00:10'", "'10:00:10.1'", "'10:00:10.000001'"}},
	{[]string{"timestamp", "timestamp(3)"}, []string{"datetime(6)", "datetime(3)", "datetime"},
		[]string{"'2024-03-10 02:30:00'", "'2024-03-10 02:30:00.1'", "'2024-03-10 02:30:00.100001'", "'2024-03-10 02:30:10'"}},
	{[]string{"timestamptz", "timestamp"}, []string{"timestamp(6) NULL", "datetime(6)"},
		[]string{"'2024-11-03 05:30:00'", "'2024-11-03 06:30:00'", "'2024-11-03 06:30:00.000001'"}},
	{[]string{"uuid", "text"}, []string{"varchar(36)", "char(36)"},
		[]string{"'abcdef01-2345-4789-abcd-000000000001'", "'abcdef01-2345-4789-abcd-000000000010'"}},
	{[]string{"bit(3)"}, []string{"bit(3)"}, []string{"b'000'", "b'001'", "b'100'"}},
	{[]string{"text", "jsonb", "json"}, []string{"text", "json"}, []string{`'{"a": 1}'`, `'{"a":1}'`, `'{"a": 1.5}'`, `'null'`, `'"null"'`}},
}

// fill makes t anew. Its instants are given in UTC.
func fill(db *testserver.DB, columns []string, rows [][]string) {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = "(" + strings.Join(row, ", ") + ")"
	}
	db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t ("+strings.Join(columns, ", ")+")", "INSERT INTO t VALUES "+strings.Join(tuples, ", "))
}

func TestDigestsFindWhatFetchingEveryRowFinds(t *testing.T) {
	eachPair(t, func(t *testing.T, e ends) {
		cases, spared := 0, 0
		property.Check(t, func(r *rapid.T) {
			cases++
			if cases > 30 && !t.Failed() && os.Getenv("WAYBILL_TEST_FULL") == "" {
				return
			}
			id := rapid.SampledFrom([]string{"id int PRIMARY KEY", "id varchar(9) PRIMARY KEY", "id int"}).Draw(r, "id")
			from, to := []string{id}, []string{id}
			chosen := rapid.SliceOfN(rapid.SampledFrom(families), 1, 3).Draw(r, "families")
			for i, f := range chosen {
				from = append(from, fmt.Sprint("c", i, " ", rapid.SampledFrom(f.typesOn(e.from)).Draw(r, "from")))
				to = append(to, fmt.Sprint("c", i, " ", rapid.SampledFrom(f.typesOn(e.to)).Draw(r, "to")))
			}
			row := func(id int) []string {
				values := []string{fmt.Sprintf("'%d'", id)}
				for _, f := range chosen {
					values = append(values, rapid.SampledFrom(append([]string{"NULL"}, f.values...)).Draw(r, "value"))
				}
				return values
			}
			var source, target [][]string
			for id := range 200 { // most are the same, so that the digests are used
				source = append(source, append([]string{fmt.Sprintf("'%d'", id-20)}, slices.Repeat([]string{"NULL"}, len(chosen))...))
			}
			target = slices.Clone(source)
			for i := range rapid.IntRange(0, 12).Draw(r, "rows") {
				same := row(1000 + i)
				switch rapid.SampledFrom([]string{"same", "same", "changed", "missing", "extra", "doubled"}).Draw(r, "fate") {
				case "same":
					source, target = append(source, same), append(target, same)
				case "changed":
					source, target = append(source, same), append(target, row(1000+i))
				case "missing":
					source = append(source, same)
				case "extra":
					target = append(target, same)
				case "doubled":
					source, target = append(source, same), append(target, same)
					if !strings.Contains(id, "KEY") {
						target = append(target, same, same)
					}
				}
			}
			fill(e.from, from, source)
			fill(e.to, to, target)
			byDigests := e.compare(audit.Digests)
			if got, want := findings(byDigests), findings(e.compare(audit.Rows)); got != want {
				r.Fatalf("digests find\n%s\nand rows\n%s", got, want)
			}
			if byDigests.Comparison.NumUnfetched > 0 {
				spared++
			}
		})
		if spared < 15 {
			t.Errorf("the digests spared rows in only %d cases", spared)
		}
	})
}

// hashesOf returns the hash that a server gives to each of some values of a type.
func hashesOf(t *testing.T, db *testserver.DB, columnType string, values []string) []int64 {
	var rows [][]string
	for id, value := range values {
		rows = append(rows, []string{fmt.Sprint(id), value})
	}
	fill(db, []string{"id int", "v " + columnType}, rows)
	sources, err := connectortest.TableReader(t, db, "t").Open(t.Context(), connector.SourceOptions{Log: logs.Discard})
	runtest.Check(t, err)
	defer sources[0].Close()
	plan := &connector.DigestPlan{
		Salt: "salt", Doubt: string(db.System), Hashed: []connector.HashedColumn{{Index: 1}},
		Key: []connector.HashedColumn{{Index: 0}}, Buckets: len(values), Width: 1,
	}
	hashes := make([]int64, len(values))
	out := connector.NewEmitter(connector.NewBlock(3), 1, func(block *connector.Block) (*connector.Block, error) {
		hashes[block.Value(0, 0).N] = block.Value(0, 1).N
		block.Reset()
		return block, nil
	})
	runtest.Check(t, sources[0].(connector.Digester).Digest(t.Context(), plan, connector.Split{}, out))
	return hashes
}

func TestServersSpellEqualValuesAlikeAndNoOthers(t *testing.T) {
	t.Parallel()
	postgres, mysql := testserver.PostgreSQL(t), digestingMySQL(t)
	for _, f := range families {
		values := append([]string{"NULL"}, f.values...)
		first, second := hashesOf(t, postgres, f.postgres[0], values), hashesOf(t, mysql, f.mysql[0], values)
		for i, value := range values {
			if first[i] != second[i] {
				t.Errorf("the servers spell the %s %s in two ways", f.postgres[0], value)
			}
			if other := slices.Index(first, first[i]); other != i {
				t.Errorf("the %s %s is spelled as %s is", f.postgres[0], value, values[other])
			}
		}
	}
}

// manyRows fills both ends alike, with ids from 1.
func (e ends) manyRows(rows int, columns, values string) {
	for _, db := range []*testserver.DB{e.from, e.to} {
		db.Exec("CREATE TABLE t (id int PRIMARY KEY, "+columns+")", "INSERT INTO t SELECT n, "+values+" FROM "+db.Numbers(rows))
	}
}

func TestAValueThatMovesToTheNextColumnIsADifference(t *testing.T) {
	eachPair(t, func(t *testing.T, e ends) {
		e.manyRows(200, "a int, b int, c text, d text", "1, NULL, 'x|1', 'y'")
		e.to.Exec("UPDATE t SET a = NULL, b = 1 WHERE id = 1", "UPDATE t SET c = 'x', d = '1|y' WHERE id = 100")
		if c := e.compare(audit.Digests).Comparison; c.NumChanged != 2 || c.NumUnfetched == 0 {
			t.Errorf("it finds %+v", c)
		}
	})
}

func TestAColumnWithoutASpellingIsFetchedAndTheOthersAreNot(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, testserver.PostgreSQL(t), digestingMySQL(t)}
	e.manyRows(500, "v int, w int", "n, n")
	e.to.Exec("ALTER TABLE t MODIFY v text", "UPDATE t SET v = 21 - id WHERE id IN (10, 11)", "UPDATE t SET w = 0 WHERE id = 400")
	c := e.compare(audit.Digests).Comparison
	if c.NumChanged != 3 || c.NumUnfetched == 0 || !slices.Equal(c.Digests.FetchedColumns, []string{"v"}) {
		t.Errorf("it finds %+v, with %+v", c, c.Digests)
	}
}

func TestAValueTooLargeForMySQLToSpellIsFetched(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, digestingMySQL(t), digestingMySQL(t)}
	e.manyRows(200, "b longblob, c longtext, d longtext", "'', '', ''")
	for letter, db := range map[string]*testserver.DB{"x": e.from, "y": e.to} {
		large := "REPEAT('" + letter + "', 9000000)"
		db.Exec("UPDATE t SET b = "+large+" WHERE id = 1", "UPDATE t SET c = "+large+", d = "+large+" WHERE id = 100")
	}
	if c := e.compare(audit.Digests).Comparison; c.NumChanged != 2 || c.NumUnfetched == 0 {
		t.Errorf("%d rows differ, and %d were not fetched", c.NumChanged, c.NumUnfetched)
	}
}

func TestAZeroDateIsJudgedAsIfItWereFetched(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, digestingMySQL(t), digestingMySQL(t)}
	e.manyRows(200, "d date NOT NULL, s timestamp NULL", "'2024-01-01', NULL")
	for _, db := range []*testserver.DB{e.from, e.to} {
		db.Exec("UPDATE IGNORE t SET d = '0000-00-00' WHERE id = 1", "UPDATE IGNORE t SET s = '0000-00-00' WHERE id = 100")
	}
	byDigests := e.compare(audit.Digests)
	if got, want := findings(byDigests), findings(e.compare(audit.Rows)); got != want || byDigests.Comparison.NumUnfetched == 0 {
		t.Errorf("digests find\n%s\nand rows\n%s", got, want)
	}
}

func TestALargeTableOnAFarServerIsComparedByDigestsUnasked(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, testserver.PostgreSQL(t), testserver.PostgreSQL(t)}
	e.manyRows(30_000, "v text", "repeat(md5(concat(n)), 10)")
	e.to.Exec("UPDATE t SET v = 'changed' WHERE id = 777", "ANALYZE t")
	e.from.Exec("ANALYZE t")
	byRows := e.compare(audit.Rows)
	link := &testserver.Link{RoundTrip: 12 * time.Millisecond, BitsPerSecond: 1e10}
	e.to = e.to.Over(link)
	d := e.compare(audit.Auto)
	if got, want := findings(d), findings(byRows); got != want || link.Bytes() > 30_000*320/50 {
		t.Errorf("after %d bytes it finds\n%s\nwant\n%s", link.Bytes(), got, want)
	}
	if digests := d.Comparison.Digests; d.Fingerprint.Found != "" || digests.Source == digests.Target || byRows.Fingerprint.Found == "" {
		t.Errorf("it has the fingerprints %+v and the digests %+v", d.Fingerprint, digests)
	}
}

func TestTextThatMySQLCannotConvertIsNotTakenForEqual(t *testing.T) {
	t.Parallel()
	for columnType, values := range map[string][2]string{
		"varchar(9) CHARSET ucs2":           {"x'0041d800'", "x'0042d800'"},
		"enum(x'ff', x'fe') CHARSET binary": {"1", "2"},
	} {
		e := ends{runtest.New(t, 0), t, digestingMySQL(t), digestingMySQL(t)}
		e.manyRows(200, "v "+columnType, "NULL")
		e.from.Exec("UPDATE t SET v = " + values[0] + " WHERE id = 1")
		e.to.Exec("UPDATE t SET v = " + values[1] + " WHERE id = 1")
		if c := e.compare(audit.Digests).Comparison; c.NumChanged != 1 || c.NumUnfetched == 0 {
			t.Errorf("with %s, %d rows differ and %d were not fetched", columnType, c.NumChanged, c.NumUnfetched)
		}
	}
}

func TestJSONTooLargeForMySQLToSpellIsNotTakenForEqual(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, digestingMySQL(t), digestingMySQL(t)}
	e.manyRows(200, "v json", "NULL")
	for letter, db := range map[string]*testserver.DB{"x": e.from, "y": e.to} { // each is spelled in six bytes
		db.Exec("UPDATE t SET v = JSON_ARRAY('" + letter + "', REPEAT(CONVERT(x'01' USING utf8mb4), IF(VERSION() LIKE '%Maria%', 9, 3000000))) WHERE id = 1")
	}
	if d := e.compare(audit.Digests); d.Verdict == report.Verified {
		t.Errorf("it is %s, with %+v", d.Verdict, d.Comparison)
	}
}

func TestPostgreSQLSpellsTheTypesThatOnlyItHas(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, testserver.PostgreSQL(t), testserver.PostgreSQL(t)}
	for _, db := range []*testserver.DB{e.from, e.to} {
		db.Exec("CREATE TYPE character_class AS ENUM ('a', 'b')")
	}
	e.manyRows(200, "e character_class, a varchar[], i interval, n inet, m money", "'a', '{x,NULL}', '1 day', '10.0.0.1', 1.5")
	changes := []string{"e = 'b'", `a = '{x,"NULL"}'`, "i = '24 hours'", "n = '10.0.0.1/8'", "m = 1.51"}
	for i, change := range changes {
		e.to.Exec(fmt.Sprint("UPDATE t SET ", change, " WHERE id = ", 1+40*i))
	}
	if c := e.compare(audit.Digests).Comparison; c.NumChanged != int64(len(changes)) || c.NumUnfetched == 0 || c.Digests.FetchedColumns != nil {
		t.Errorf("it finds %+v, with %+v", c, c.Digests)
	}
}

func TestACharacterThatUnicodeLacksCountsAsAltered(t *testing.T) {
	t.Parallel()
	e := ends{runtest.New(t, 0), t, testserver.MySQL(t), testserver.MySQL(t)}
	e.manyRows(200, "v varchar(9) CHARSET sjis", "'why?'")
	e.from.Exec("UPDATE t SET v = x'3f8540' WHERE id = 1", "UPDATE t SET v = x'3f82a0' WHERE id = 100")
	e.to.Exec("UPDATE t SET v = '??' WHERE id = 1", "UPDATE t SET v = '?あ' WHERE id = 100")
	for _, method := range []audit.Method{audit.Rows, audit.Digests} {
		if d := e.compare(method); d.Verdict != report.Verified || d.AlteredColumns["v"] != 1 {
			t.Errorf("by %s it is %s, and has altered %v", method, d.Verdict, d.AlteredColumns)
		}
	}
}
