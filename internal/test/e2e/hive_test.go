package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// days makes the table s, with two rows for each of some days.
func days(t testing.TB, count int) *testserver.DB {
	t.Helper()
	db := testserver.SQLite(t)
	return db.Exec("CREATE TABLE s (id integer PRIMARY KEY, name text, day text)",
		"INSERT INTO s SELECT n, 'name' || n, 'd' || ((n + 1) / 2) FROM "+db.Numbers(2*count))
}

func TestNightsIntoHiveSurviveKillsAndARepeat(t *testing.T) {
	u, db, w := parallelUser(t), testserver.MySQL(t), testserver.Hive(t)
	db.Exec("CREATE TABLE orders (id int PRIMARY KEY, amount decimal(12, 2), placed datetime, day date)")
	random, rows, kills := rand.New(rand.NewPCG(18, 0)), scaled(2000, 20_000), 0
	command := func(night int) []string {
		return []string{"copy", "--json", db.Login(), w.URL(), "--table", "orders", "--partition-by", "day", "--format", "parquet", "--incremental", "id",
			"--commit-rows", fmt.Sprint(rows / 3), "--task-id", "orders", "--schedule-time", time.Date(2026, 4, 1+night, 2, 0, 0, 0, time.UTC).Format(time.RFC3339)}
	}
	points := []string{"prepared", "publish.recorded", "publish.renamed", "register.before", "register.after", "finished"}
	longest := time.Second
	for night := range scaled(len(points), 30) {
		// Each night also has late rows for the two days before.
		db.Exec(fmt.Sprintf(`INSERT INTO orders SELECT n + %d, n / 7, TIMESTAMP '2026-04-01 00:00:00' + INTERVAL n SECOND,
			IF(n %% 100 = 0, NULL, DATE '2026-04-01' + INTERVAL %d - n %% 3 DAY) FROM %s`, night*rows, night, db.Numbers(rows)))
		if night < len(points) {
			u.crash(points[night], 1, command(night)...)
		}
		for {
			o := u.start(command(night)...)
			timer := time.AfterFunc(time.Duration(random.Int64N(int64(longest))), func() { o.signal(syscall.SIGKILL) })
			o.wait()
			timer.Stop()
			if !o.killed() {
				o.parsed().verified(rows)
				longest = longest * 3 / 4
				break
			}
			kills++
			longest += longest / 4
		}
		w.Want("SELECT count(*) FROM "+w.Table("orders"), fmt.Sprint((night+1)*rows))
		// From here on, Hive would answer that from its counts.
		w.Exec("ANALYZE TABLE " + w.Table("orders") + " PARTITION (day) COMPUTE STATISTICS")
	}
	u.waybill(command(1)...).parsed().verified(rows)
	t.Logf("%d kills at random", kills)

	const sums = "SELECT coalesce(cast(day AS %[1]s), 'none'), count(*), sum(id), sum(amount), cast(max(placed) AS %[1]s) FROM %[2]s GROUP BY day"
	for _, engine := range []*testserver.Querier{w.Querier, testserver.Spark(t)} {
		engine.Want(fmt.Sprintf(sums, "string", w.Table("orders")), db.Rows(fmt.Sprintf(sums, "char", "orders"))...)
	}
	u.waybill("verify", db.Login(), w.URL(), "--table", "orders").exits(0, "VERIFIED")
}

func TestAPartitionIsUnknownToHiveUntilItsFilesAreVerified(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 2), testserver.Hive(t)
	command := []string{"copy", db.Login(), w.URL(), "--table", "s", "--partition-by", "day"}
	u.crash("copied", 1, command...)
	w.Want("SHOW PARTITIONS " + w.Table("s"))
	matches(t, strings.Join(w.Rows("SHOW CREATE TABLE "+w.Table("s")), " "), "^CREATE EXTERNAL TABLE .*OrcSerde")
	u.crash("register.before", 1, command...)
	u.waybill(command...).exits(0, "resuming")
	w.Want("SELECT * FROM "+w.Table("s"), "1|name1|d1", "2|name2|d1", "3|name3|d2", "4|name4|d2")
}

func TestAHiveTableDecidesItsLayoutAndItsCountsAreCorrected(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 2), testserver.Hive(t)
	elsewhere := w.Lake.Config.String() + w.Lake.Path("elsewhere")
	w.Exec("CREATE TABLE "+w.Table("s")+" (name varchar(9), spare int, id bigint) PARTITIONED BY (day string) "+
		"ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' NULL DEFINED AS 'nil'",
		"ALTER TABLE "+w.Table("s")+" ADD PARTITION (day='d1') LOCATION '"+elsewhere+"'",
		"ALTER TABLE "+w.Table("s")+" ADD PARTITION (day='d2') PARTITION (day='d3')",
		"CREATE TABLE "+w.Table("flat")+" (id int, name string, day string) STORED AS ORC")
	w.Lake.Write("elsewhere/000000_0", "old|7|9\n")
	w.Lake.Write("s/day=d3/000000_0", "short\n")
	w.Exec("ANALYZE TABLE " + w.Table("s") + " PARTITION (day) COMPUTE STATISTICS")

	u.copy(db.Login(), w.URL(), "--table", "s").verified(4)
	w.Want("SELECT count(*) FROM "+w.Table("s"), "6")
	equal(t, "the files elsewhere", w.Lake.Read(w.Lake.Files("elsewhere")[1]), "name1|nil|1\nname2|nil|2\n")
	u.copy(db.Login(), w.URL(), "--table", "s", "--mode", "replace", "--where", "day = 'd1'").verified(2).exits(0, "only the 1 partition")
	u.copy(w.URL(), "out.csv", "--table", "s").verified(5)
	equal(t, "the table", u.read("out.csv"), "name,spare,id,day\nname1,,1,d1\nname2,,2,d1\nname3,,3,d2\nname4,,4,d2\nshort,,,d3\n")
	matches(t, strings.Join(w.Rows("DESCRIBE FORMATTED "+w.Table("s")+" PARTITION (day='d1')"), " "), `numRows *\|2 `)

	for _, mode := range []string{"append", "replace"} {
		u.copy(db.Login(), w.URL(), "--table", "s", "--to-table", "flat", "--mode", mode).verified(4)
		w.Want("SELECT count(*) FROM "+w.Table("flat"), "4")
	}
}

func TestHiveTablesThatWouldShowOtherRowsAreRefused(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 1), testserver.Hive(t)
	const columns = " (id int, name string, day string) "
	w.Exec("CREATE TABLE "+w.Table("acid")+columns+"CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional'='true')",
		"CREATE TABLE "+w.Table("bucketed")+columns+"CLUSTERED BY (id) INTO 2 BUCKETS",
		"CREATE TABLE "+w.Table("sequenced")+columns+"STORED AS SEQUENCEFILE",
		"CREATE TABLE "+w.Table("narrow")+" (id int)",
		"CREATE TABLE "+w.Table("hourly")+columns+"PARTITIONED BY (hour int)",
		"CREATE TABLE "+w.Table("padded")+" (id int, name string) PARTITIONED BY (day char(5))",
		"CREATE VIEW "+w.Table("viewed")+" AS SELECT * FROM "+w.Table("bucketed"))
	w.Lake.Write("left_over/000000_0", "1\n")
	for name, reason := range map[string]string{
		"acid": "transactional", "bucketed": "bucketed", "sequenced": "SequenceFile", "narrow": "no column name", "hourly": "partitioned by hour",
		"viewed": "a view", "padded": "char(5)", "left_over": "whose rows would appear in it",
	} {
		u.waybill("copy", db.Login(), w.URL(), "--table", "s", "--to-table", name).exits(2, reason)
	}
	u.waybill("copy", w.URL(), "out.csv", "--table", "acid").exits(2, "transactional", "hivereader")

	command := []string{"copy", db.Login(), w.URL(), "--table", "s", "--partition-by", "day", "--columns", "id,day"}
	u.waybill(command...).exits(0)
	w.Exec("ALTER TABLE " + w.Table("s") + " ADD COLUMNS (name string)")
	u.waybill(command[:7]...).exits(1, "has other columns")
	w.Exec("ALTER TABLE " + w.Table("s") + " DROP PARTITION (day='d1')")
	u.waybill(command[:7]...).exits(1, "the table has no partition day=d1, but its folder has")
	w.Want("SELECT id FROM " + w.Table("s"))
}

func TestStartingOverInHiveDoublesNothingAndMissesNothing(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 2), testserver.Hive(t)
	command := []string{db.Login(), w.URL(), "--table", "s", "--partition-by", "day", "--incremental", "id"}
	u.crash("register.before", 1, append([]string{"copy"}, command...)...)
	u.copy(append(command, "--fresh")...).verified(4)
	w.Want("SELECT id FROM "+w.Table("s"), "1", "2", "3", "4")

	w.Exec("ALTER TABLE "+w.Table("s")+" SET TBLPROPERTIES ('EXTERNAL'='FALSE')", "DROP TABLE "+w.Table("s"))
	db.Exec("INSERT INTO s VALUES (5, 'spaced', 'd1 ')")
	u.waybill(append([]string{"copy"}, command...)...).exits(1, "ends in a space")
	db.Exec("UPDATE s SET day = 'd1' WHERE id = 5")
	u.copy(command...).verified(5)
}

func TestHivesTablesAreReadAsHiveReadsThem(t *testing.T) {
	u, db, w := parallelUser(t), testserver.PostgreSQL(t), testserver.Hive(t)
	db.Exec("CREATE TABLE s (id int, salary text, day date)", "INSERT INTO s VALUES (1, '9000', '1582-10-15'), (2, '1', '1500-03-01')")
	u.copy(db.Login(), w.URL(), "--table", "s", "--format", "parquet", "--error-limit", "1").is(report.Verified, 2, 1, 1).because("1582-10-15")
	w.Exec("ALTER TABLE "+w.Table("s")+" REPLACE COLUMNS (id int, nick string, day date)", "INSERT INTO "+w.Table("s")+" VALUES (3, NULL, '1500-03-01')")
	u.copy(w.URL(), "out.csv", "--table", "s", "--error-limit", "1").is(report.Verified, 2, 1, 1).because("calendars")
	equal(t, "the rows", u.read("out.csv"), "id,nick,day\n1,,1582-10-15\n")
}

func TestPartitionsThatShareAFolderAreLeftAlone(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 1), testserver.Hive(t)
	at := " LOCATION '" + w.Lake.Config.String() + w.Lake.Path("shared") + "'"
	w.Exec("CREATE TABLE "+w.Table("s")+" (id int, name string) PARTITIONED BY (day string)",
		"ALTER TABLE "+w.Table("s")+" ADD PARTITION (day='d1')"+at+" PARTITION (day='d2')"+at)
	u.waybill("copy", db.Login(), w.URL(), "--table", "s", "--mode", "replace").exits(1, "share the folder")
}

func TestADatabaseGoesIntoHiveAndComesBack(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 2), testserver.Hive(t)
	db.Exec("CREATE TABLE Other AS SELECT 'x' AS Name")
	u.copy(db.Login(), w.URL(), "--tables", "*").verified(5)
	w.Exec("CREATE VIEW " + w.Table("viewed") + " AS SELECT * FROM " + w.Table("s"))
	w.Want("SELECT name FROM "+w.Table("other"), "x")
	u.copy(w.URL(), "back.db", "--tables", "*").verified(5)
	u.waybill("verify", "back.db", w.URL(), "--tables", "*", "--exclude", "viewed").exits(0, "VERIFIED")
	db.Exec("UPDATE s SET name = 'changed' WHERE id = 3")
	u.waybill("diff", db.Login(), w.URL(), "--table", "s", "--recheck-after", "0").exits(3, "changed")
}

const hiveColumns = `tablesColumn: "{\"t\": [{\"key\": \"id\", \"type\": \"BIGINT\"}, {\"key\": \"name\", \"type\": \"varchar\"}, {\"key\": \"moment\", \"type\": \"timestamp\"}]}"`

func TestThePeersHivePlugins(t *testing.T) {
	u, w := parallelUser(t), testserver.Hive(t)
	u.write("in.csv", "1,张三,2024-03-01 10:00:00\n2,b,\n")
	login := fmt.Sprintf("jdbcUrl: %q, username: %q, password: %q", w.JDBC(), testserver.User, testserver.Password)
	for _, fileType := range []string{"text", "orc", "parquet"} {
		job := func(mode string) string {
			return u.job(fromFile("in.csv", "long string date"), plugin("hivewriter", login, hiveColumns,
				fmt.Sprintf(`analyticalRules: "${table}_%s", fileType: %[1]q, fieldDelimiter: ";", writeMode: %q`, fileType, mode)))
		}
		table := w.Table("t_" + fileType)
		u.crash("register.before", 1, u.running(job("append"))...)
		u.run(job("append")).verified(2) // from a file with another name
		w.Want("SELECT id, name, moment, length(pt) FROM "+table, "1|张三|2024-03-01 10:00:00.0|8", "2|b|null|8")
		w.Exec("ANALYZE TABLE " + table + " PARTITION (pt) COMPUTE STATISTICS")
		u.run(job("append")).verified(2)
		w.Want("SELECT count(*) FROM "+table, "4")
		u.run(job("overwrite")).verified(2)
		newest := slices.Max(w.Rows("SELECT pt FROM " + table)) // in case midnight has passed
		w.Want("SELECT id FROM "+table+" WHERE pt = '"+newest+"'", "1", "2")
	}

	u.run(u.job(plugin("hivereader", login, `table: "t_orc", where: "id = 1",
		column: ["id", {name: "moment", type: "timestamp"}, {value: "it's ${x}"}, "cast(1.5 AS decimal(4, 2))", "cast(0.1 AS float)", "array(name)"]`),
		intoCSV()), "-p", "x=$x").verified(1)
	equal(t, "the row", u.read("out/part*"), `1,2024-03-01 10:00:00,it's $x,1.50,0.1,"[""张三""]"`+"\n")
	w.Exec("CREATE TABLE " + w.Table("t") + " (id bigint, moment timestamp) PARTITIONED BY (name string)")
	u.write("in.csv", "1,,\n2,b,\n")
	u.run(u.job(fromFile("in.csv", "long string date"), plugin("hivewriter", login, hiveColumns))).is(report.Verified, 2, 1, 1).because("for NULL")
	u.run(u.job(plugin("hivereader", login, `table: "t"`), intoCSV())).verified(1)
	query := func(sql string) string {
		return u.job(plugin("hivereader", fmt.Sprintf("connection: [{jdbcUrl: [%q], querySql: [%q]}], fetchSize: 1", w.JDBC(), sql)), nowhere)
	}
	u.run(query("SELECT name, count(*) FROM t_text GROUP BY name;")).is(report.Balanced, 2, 2, 0)
	u.waybill("run", query("SELECT * FROM missing")).exits(1, "Table not found")
	u.waybill("run", query("SELECT id, assert_true(id < 2) FROM t_text")).exits(1, "ASSERT_TRUE")
}

func TestHiveWithKerberos(t *testing.T) {
	u, db, w := parallelUser(t), days(t, 2), testserver.SecureHive(t)
	c := &w.Lake.Config
	var site strings.Builder
	for name, value := range c.Hadoop {
		fmt.Fprintf(&site, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	u.write("conf/core-site.xml", "<configuration>"+site.String()+"</configuration>")
	u.waybill("copy", db.Login(), w.URL(), "--table", "s").exits(1, "whether it needs Kerberos")
	u.env = []string{"HADOOP_CONF_DIR=" + u.path("conf")}
	url := w.URL() + "&keytab=" + c.Keytab + "&principal=" + c.Principal
	u.copy(db.Login(), url, "--table", "s", "--partition-by", "day").verified(4)

	login := fmt.Sprintf(`jdbcUrl: "%s;principal=%s", hadoopConfig: {principalFile: %q, principal: %q}`, w.JDBC(), testserver.HivePrincipal, c.Keytab, c.Principal)
	u.run(u.job(plugin("hivereader", login, `table: "s", column: ["id", "name", "cast(NULL AS timestamp)"]`), plugin("hivewriter", login, hiveColumns))).verified(4)
	u.waybill("diff", url, db.Login(), "--table", "t", "--to-table", "s", "--columns", "id,name").exits(0, "VERIFIED")
}
