package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const variedRows = 32_000

// varied makes the table s, whose values rise with its key, so that the statistics of an ORC row group can rule it out.
func varied(t testing.TB) *testserver.DB {
	t.Helper()
	return testserver.PostgreSQL(t).Exec(`CREATE TABLE s AS SELECT n AS id,
		CASE WHEN n % 9 > 0 THEN n * 1000000007::bigint END AS big,
		(n % 200 - 100)::smallint AS small,
		CASE WHEN n % 50 = 0 THEN n * 99991::bigint ELSE n % 7 END AS skewed,
		CASE WHEN n % 7 > 0 THEN n > 25000 END AS flag,
		CASE WHEN n % 11 > 0 THEN (n - 15000) / 100.0 END::numeric(9, 2) AS amount,
		(n * 1e20 + 0.5)::numeric(30, 1) AS huge,
		CASE WHEN n = 12345 THEN 'NaN' WHEN n % 13 > 0 THEN n / 4.0 END::float8 AS ratio,
		CASE WHEN n % 3 > 0 THEN n / 8.0 END::real AS weight,
		CASE WHEN n % 5 > 0 THEN 'status' || n / 4000 END AS status,
		CASE WHEN n % 6 > 0 THEN lpad(n::text, 6, '0') || md5(n::text) END AS code,
		(ARRAY['abc', '张三', NULL, 'zoë', ''])[n % 5 + 1] AS mixed,
		(ARRAY['abc', '张三', 'zoë'])[n % 3 + 1] AS filled,
		CASE WHEN n % 4 > 0 THEN repeat('é', 40) || n / 10000 END AS lengthy,
		(ARRAY['a', '（未填）', '😀'])[n % 3 + 1] AS wide,
		(ARRAY['a（', 'a😀'])[n % 2 + 1] AS wider,
		NULL::int AS absent,
		CASE WHEN n % 8 > 0 THEN DATE '1960-01-01' + n END AS day,
		CASE WHEN n % 10 > 0 THEN TIMESTAMP '2024-01-01 00:00:00.125' + n * INTERVAL '1 minute' END AS moment,
		CASE WHEN n % 6 > 0 THEN (ARRAY[n, NULL, -n])[1:n % 4] END AS numbers,
		CASE WHEN n % 6 > 1 THEN ARRAY['a"b', 'w' || n % 10] END AS words
		FROM generate_series(1, ` + fmt.Sprint(variedRows) + `) n`)
}

// conditions mean the same in every engine. Between them they read each column, at its bounds and from within its streams.
var conditions = []string{
	"id = 1", "id > 31990", "big = 21001000147007", "big IS NULL AND id < 100", "big > 31900000223300",
	"small = -100 AND id > 20000", "skewed > 3100000000", "skewed = 3 AND id BETWEEN 20001 AND 20100",
	"flag = true AND id < 25100", "flag IS NULL AND id > 31900", "amount = -149.99", "amount > 169.5", "huge > 3199000000000000000000000.0",
	"ratio = 3000.25", "ratio < 1", "weight = 3999.875",
	"status = 'status8' OR id = 5", "status = 'status7' AND id > 31900", "status IS NULL AND id < 50", "code > '031995'", "code IS NULL AND id > 31950",
	"mixed = '张三' AND id < 40", "mixed = 'abc' AND id > 31960", "mixed = '' AND id < 40", "mixed IS NULL AND id < 40",
	"filled = '张三' AND id < 40", "filled = 'abc' AND id < 40", "filled > 'b' AND id < 40",
	"lengthy = '" + strings.Repeat("é", 40) + "3' AND id > 31980", "absent IS NULL AND id < 5", "absent = 0",
	"wide = '（未填）' AND id < 40", "wide = '😀' AND id < 40", "wider = 'a（' AND id < 40", "wider = 'a😀' AND id < 40",
	"moment < TIMESTAMP '2024-01-01 00:01:00.1255'",
	"day = DATE '1960-01-02'", "day > DATE '2047-08-01'",
	"moment = TIMESTAMP '2024-01-01 00:01:00.125'", "moment >= TIMESTAMP '2024-01-23 05:19:00.125'", "moment IS NULL AND id < 50",
	"moment BETWEEN TIMESTAMP '2024-01-07 22:30:00' AND TIMESTAMP '2024-01-07 22:50:00'",
}

// findsTheSame checks that an engine picks from a table the rows that PostgreSQL picks from s.
func findsTheSame(engine *testserver.Querier, table string, db *testserver.DB) {
	for _, condition := range conditions {
		if engine.Name == "Presto" && strings.Contains(condition, ".1255") { // it has only milliseconds
			continue
		}
		engine.Want("SELECT id FROM "+table+" WHERE "+condition, db.Rows("SELECT id FROM s WHERE "+condition)...)
	}
}

// findsTheLists reads them from within a file.
func findsTheLists(engine *testserver.Querier, table string) {
	size, element := "size", "%s[%d - 1]"
	if engine.Name == "Presto" || engine.Name == "DuckDB" {
		size, element = map[string]string{"Presto": "cardinality", "DuckDB": "len"}[engine.Name], "%s[%d]"
	}
	at := func(column string, place int) string { return fmt.Sprintf(element, column, place) }
	engine.Want(fmt.Sprintf("SELECT %s, %s, %s FROM %s WHERE id = 30003 AND %s IS NULL",
		at("numbers", 3), at("words", 1), at("words", 2), table, at("numbers", 2)), `-30003|a"b|w3`)
	engine.Want(fmt.Sprintf("SELECT id, %s(numbers) FROM %s WHERE id BETWEEN 20000 AND 20001", size, table), "20000|0", "20001|1")
}

func lakeEngines(t testing.TB, w *testserver.Warehouse) []*testserver.Querier {
	t.Helper()
	engines := []*testserver.Querier{w.Querier, testserver.Spark(t)}
	if fullSize {
		engines = append(engines, testserver.Presto(t))
	}
	return engines
}

func TestEnginesFindWhatWasSentToHiveAndWaybillReadsWhatTheyWrite(t *testing.T) {
	u, db, w := parallelUser(t), varied(t), testserver.Hive(t)
	for name, flags := range map[string][]string{
		"p": {"--format", "parquet"}, "o": {"--format", "orc"}, "bare": {"--format", "orc", "--compression", "none"},
		"txt": {"--format", "text", "--compression", "snappy"},
	} {
		u.copy(append([]string{db.Login(), w.URL(), "--table", "s", "--to-table", name}, flags...)...).verified(variedRows)
	}
	for _, engine := range lakeEngines(t, w) {
		for _, name := range []string{"p", "o", "bare", "txt"} {
			if name == "txt" && !fullSize { // it has no statistics, and is slow
				engine.Want("SELECT code, moment FROM "+w.Table(name)+" WHERE id = 31999", db.Rows("SELECT code, moment::text FROM s WHERE id = 31999")...)
				continue
			}
			findsTheSame(engine, w.Table(name), db)
			if name != "txt" {
				findsTheLists(engine, w.Table(name))
			}
		}
		for _, fileFormat := range []string{"parquet", "orc"} {
			name := strings.ToLower(engine.Name) + "_" + fileFormat
			clause := map[string]string{"Hive": "STORED AS %s", "Spark": "USING %s", "Presto": "WITH (format = '%s')"}[engine.Name]
			engine.Exec("CREATE TABLE " + w.Table(name) + " " + fmt.Sprintf(clause, strings.ToUpper(fileFormat)) + " AS SELECT * FROM " + w.Table("o"))
			u.waybill("diff", db.Login(), w.URL(), "--table", "s", "--to-table", name, "--key", "id", "--recheck-after", "0").exits(0, "VERIFIED")
		}
	}
}

func TestEnginesOpenPlainFilesWithTimesOfDayAndInstants(t *testing.T) {
	u, db, spark, duckDB := parallelUser(t), varied(t), testserver.Spark(t), testserver.DuckDB(t)
	db.Exec("ALTER TABLE s ADD clock time DEFAULT '10:11:12.5', ADD zoned timestamptz DEFAULT '2024-03-01 10:00:00Z'")
	for _, name := range []string{"parquet", "orc"} {
		u.copy(db.Login(), "s."+name, "--table", "s", "--compression", "zstd").verified(variedRows)
		u.copy("s."+name, db.Login(), "--table", "back_"+name).verified(variedRows)
		db.Want("SELECT DISTINCT pg_typeof(zoned), pg_typeof(numbers), zoned = '2024-03-01 10:00:00Z' FROM back_"+name, "timestamp with time zone|integer[]|true")
		findsTheSame(spark, name+".`file://"+u.path("s."+name)+"`", db)
	}
	db.Want("SELECT DISTINCT pg_typeof(clock) FROM back_parquet", "time without time zone")
	const times = "SELECT DISTINCT clock, string(zoned) FROM "
	spark.Want(times+"parquet.`file://"+u.path("s.parquet")+"`", "10:11:12.5|2024-03-01 18:00:00")
	spark.Want(times+"orc.`file://"+u.path("s.orc")+"`", "10:11:12.5|2024-03-01 10:00:00")

	file := "'" + u.path("s.parquet") + "'"
	findsTheSame(duckDB, file, db)
	findsTheLists(duckDB, file)
	duckDB.Exec("COPY (FROM " + file + ") TO '" + u.path("duck.parquet") + "'")
	u.waybill("diff", "duck.parquet", db.Login(), "--table", "s", "--key", "id").exits(0, "VERIFIED")
}

func TestEnginesShowAJobsTimestampsInItsZone(t *testing.T) {
	u, w, spark := parallelUser(t), testserver.Hive(t), testserver.Spark(t)
	u.write("in.csv", "1,2024-03-01 10:00:00.5\n2,1988-07-01 12:00:00\n3,1988-04-17 02:30:00\n")
	writer := inLake(w.Lake, "writer", fmt.Sprintf(`path: %q, fileName: "part", writeMode: "truncate", fileType: "parquet"`, w.Lake.Path("t")),
		`parquetSchema: "message m { optional int64 id; optional int96 moment; }", finishedFileName: "_DONE"`)
	file := u.write("job.json", fmt.Sprintf(`{common: {column: {timeZone: %q}}, job: {setting: {errorLimit: {record: 1}}, content: [{reader: %s, writer: %s}]}}`,
		testserver.Zone, fromFile("in.csv", "long date"), writer))
	u.run(file).is(report.Verified, 3, 2, 1).because("the clocks skipped it")
	equal(t, "the marker", w.Lake.Read("t/_DONE"), "")
	w.Exec("CREATE EXTERNAL TABLE " + w.Table("t") + " (id bigint, moment timestamp) STORED AS PARQUET")
	for _, engine := range []*testserver.Querier{w.Querier, spark} {
		engine.Want("SELECT cast(moment AS string) FROM "+w.Table("t"), "2024-03-01 10:00:00.5", "1988-07-01 12:00:00")
	}
	u.copy(w.Lake.URL("t"), "back.csv").verified(2)
	equal(t, "waybill's own reading", u.read("back.csv"), "id,moment\n1,2024-03-01 10:00:00.5\n2,1988-07-01 12:00:00\n")
}

func TestNestedValuesThatEnginesWriteAreArraysOrJSON(t *testing.T) {
	u, db, w := parallelUser(t), testserver.PostgreSQL(t), testserver.Hive(t)
	for _, engine := range []*testserver.Querier{w.Querier, testserver.Spark(t)} {
		for _, fileFormat := range []string{"parquet", "orc"} {
			name := strings.ToLower(engine.Name) + "_" + fileFormat
			clause := map[string]string{"Hive": " STORED AS ", "Spark": " USING "}[engine.Name] + fileFormat
			engine.Exec("CREATE TABLE " + w.Table(name) + clause + ` AS SELECT array('a,"b', NULL) AS list, map(1, array(1.5D), 2, array(2D, NULL)) AS pairs,
				array(named_struct('day', DATE '2024-03-01', 'ok', true)) AS items`)
			u.copy(w.URL(), db.Login(), "--table", name).verified(1)
			db.Want("SELECT list[1], list[2] IS NULL, pairs::jsonb, items::jsonb FROM "+name,
				`a,"b|true|{"1": [1.5], "2": [2, null]}|[{"ok": true, "day": "2024-03-01"}]`)
			u.copy(w.Lake.URL(name), name+".jsonl").verified(1)
			equal(t, "the line", u.read(name+".jsonl"), `{"list":["a,\"b",null],"pairs":{"1":[1.5],"2":[2,null]},"items":[{"day":"2024-03-01","ok":true}]}`+"\n")
			u.copy(name+".jsonl", "again.jsonl").verified(1)
			equal(t, "the line, copied again", u.read("again.jsonl"), u.read(name+".jsonl"))
		}
	}
}

func TestArraysAreComparedWithFilesThatHaveThemAsText(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec("CREATE TABLE s AS SELECT 1 AS id, ARRAY[1, 2] AS a", "CREATE VIEW spelled AS SELECT id, a::text FROM s")
	for _, name := range []string{"parquet", "orc"} {
		u.copy(db.Login(), name+"/", "--table", "spelled", "--format", name).verified(1)
		u.waybill("verify", db.Login(), name+"/", "--table", "s").exits(0, "VERIFIED")
		u.copy(db.Login(), name+"/", "--table", "s", "--format", name).exits(0, "other types than the new files in the columns a,")
	}
}

func TestArraysOfJSONKeepTheirNullsAndTheirLine(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	db.Exec(`CREATE TABLE s AS SELECT ARRAY[E'{"a":\n1}', 'null', NULL]::json[] AS a`, "CREATE TABLE back (a json[])")
	u.copy(db.Login(), "s.jsonl", "--table", "s").verified(1)
	u.copy("s.jsonl", db.Login(), "--table", "back").verified(1)
	db.Want("SELECT a[1]->>'a', a[2] IS NULL, a[3] IS NULL FROM back", "1|false|true")
}
