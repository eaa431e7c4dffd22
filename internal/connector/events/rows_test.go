package events

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const paved = "type before_id before_v after_id after_v"

func TestEachPeersLayout(t *testing.T) {
	type layoutCase struct {
		dialect             config.Dialect
		keys, columns, rows string
	}
	const chunJun = "database schema table ts lsn opTime primary_key type "
	const values, rows = "before_id before_v after_id after_v", `{"id":"1","v":"a"}|{"id":"1","v":null}`
	cases := map[bool][]layoutCase{
		false: {
			{config.FlinkX, `cat: "update"`, "type schema table ts " + values, "UPDATE|DB|s|N|1|a|1|"},
			{
				config.FlinkX, `pavingData: false`, "message",
				`{"type":"UPDATE","schema":"DB","table":"s","ts":N,"before":{"id":"1","v":"a"},"after":{"id":"1","v":null}}`,
			},
			{config.ChunJun, `pavingData: false`, chunJun + "before after", "|DB|s|N|binlog.N/N|N|id|UPDATE|" + rows},
			{
				config.ChunJun, `splitUpdate: true`, chunJun + values,
				"|DB|s|N|binlog.N/N|N|id|UPDATE_BEFORE|1|a|| |DB|s|N|binlog.N/N|N|id|UPDATE_AFTER|||1|",
			},
			{config.ChunJun, `split: true`, chunJun + "id v", "|DB|s|N|binlog.N/N|N|id|UPDATE_BEFORE|1|a |DB|s|N|binlog.N/N|N|id|UPDATE_AFTER|1|"},
		},
		true: {
			{config.FlinkX, `cat: "update"`, "type schema table lsn ts ingestion before after", "update|public|s|N|N|N|" + rows},
			{config.ChunJun, `cat: "update"`, "schema table ts opTime type " + values, "public|s|N|N|UPDATE_BEFORE|1|a|| public|s|N|N|UPDATE_AFTER|||1|"},
		},
	}
	varying := regexp.MustCompile(`\d{4}-[^|]*|\d{6,}`)
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		for _, c := range cases[isWAL(db)] {
			db.Exec("DELETE FROM s", "INSERT INTO s VALUES (1, 'a')")
			p := newPoller(t, db, c.dialect, "", c.keys).want()
			db.Exec("UPDATE s SET v = NULL")
			events, err := p.poll()
			check(t, err)
			got := varying.ReplaceAllString(strings.ReplaceAll(strings.Join(events, " "), db.Name, "DB"), "N")
			if columns := strings.Join(p.columns, " "); columns != c.columns || got != c.rows {
				t.Errorf("%s with %s gives\n%s\n%s, want\n%s\n%s", c.dialect, c.keys, columns, got, c.columns, c.rows)
			}
		}
	})
}

func TestChangesComeInOrderAndOnlyThoseOfTheJob(t *testing.T) {
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE other (id int)", "INSERT INTO s VALUES (0, 'early')")
		all := newPoller(t, db, config.FlinkX, paved).want()
		some := newPoller(t, db, config.ChunJun, "TYPE id", `cat: "DELETE,truncate"`).want()
		db.Exec("INSERT INTO s VALUES (1, 'a'), (2, '张三')", "INSERT INTO other VALUES (1)", "UPDATE s SET id = 3 WHERE id = 2",
			"CREATE TABLE later (id int)", "DELETE FROM s WHERE id = 1", "TRUNCATE s")
		want := []string{"INSERT|||1|a", "INSERT|||2|张三", "UPDATE|2|张三|3|张三", "DELETE|1|a||"}
		for i := 0; i < len(want) && isWAL(db); i++ {
			want[i] = strings.ToLower(want[i])
		}
		all.want(want...).want().wantLogged(".s was truncated")
		some.want("DELETE|1", "TRUNCATE|")
	})
}

func TestAWindowIsTheSameAtEachReadingAndEndsWithATransaction(t *testing.T) {
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		p := newPoller(t, db, config.ChunJun, "ts after_id lsn opTime").want()
		p.mostEvents = 2
		began := time.Now()
		db.Exec("INSERT INTO s SELECT n, repeat('x', 200) FROM "+db.Numbers(30_000), "INSERT INTO s VALUES (0, '')")
		w, err := p.freeze()
		check(t, err)
		first, err := p.read(w)
		check(t, err)
		db.Exec("DELETE FROM s WHERE id = 0", "ALTER TABLE s ADD extra int")
		again, err := p.read(w)
		check(t, err)
		if len(first) != 30_000 || !slices.Equal(first, again) {
			t.Fatalf("the readings have %d and %d events, and must have the same 30000", len(first), len(again))
		}
		p.position = w.To
		rest, err := p.poll()
		check(t, err)
		if len(rest) != 2 {
			t.Fatalf("the next window has %q", rest)
		}
		last := began.Add(-time.Second).UnixMilli() << 22
		for _, row := range append(first, rest...) {
			text, _, _ := strings.Cut(row, "|")
			ts, err := strconv.ParseInt(text, 10, 64)
			if err != nil || ts <= last || ts>>22 > time.Now().UnixMilli() {
				t.Fatalf("the event %s follows the ts %d", row, last)
			}
			last = ts
		}
	})
}

func TestTablesThatDifferShareTheFields(t *testing.T) {
	eachLog(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE u (id bigint PRIMARY KEY, v date, w decimal(5, 2))")
		p := newPoller(t, db, config.FlinkX, "table after_id after_v after_w", `cat: "insert"`, `table: ["s", "u"], tableList: ["s", "public.u"]`).want()
		db.Exec("INSERT INTO u VALUES (5000000000, '2024-03-01', 1.5)", "INSERT INTO s VALUES (1, 'a')")
		p.want("u|5000000000|2024-03-01|1.50", "s|1|a|")
		p.writer.info.FieldsOf = "s"
		_, err := p.open()
		wantError(t, err, "has only the table s")
	})
}

func TestAWriterThatWouldMisreadTheEventsIsRefused(t *testing.T) {
	db := testserver.LoggedMySQL(t).Exec("CREATE TABLE s (id int, ts int)")
	for fields, want := range map[string]string{
		"type after_ID after_name": "no field after_name",
		"id":                       "waybill follow",
		"type id ts":               "ts is both a field of the events and a column",
	} {
		_, err := newPoller(t, db, config.FlinkX, fields).open()
		wantError(t, err, want)
	}
}

func TestALargeValueThatAnUpdateLeavesAloneIsInItsEvent(t *testing.T) {
	db := withTable(testserver.LoggedPostgreSQL(t))
	db.Exec("ALTER TABLE s ALTER v SET STORAGE EXTERNAL", "INSERT INTO s VALUES (1, repeat('x', 9000))")
	p := newPoller(t, db, config.FlinkX, paved).want()
	db.Exec("UPDATE s SET id = 2")
	p.want(fmt.Sprintf("update|1|%s|2|%[1]s", strings.Repeat("x", 9000)))
	db.Exec("ALTER TABLE s REPLICA IDENTITY DEFAULT", "INSERT INTO s VALUES (9, 'a')", "ALTER TABLE s REPLICA IDENTITY FULL")
	p.want("insert|||9|a")
	db.Exec("ALTER TABLE s REPLICA IDENTITY DEFAULT", "UPDATE s SET id = 3 WHERE id = 2", "ALTER TABLE s REPLICA IDENTITY FULL")
	_ = p.fails("replica identity was not FULL")
}

func TestAValueThatCannotBeReadKeepsItsFlaw(t *testing.T) {
	db := testserver.LoggedMySQL(t).Exec("CREATE TABLE s (id int, day date)")
	p := newPoller(t, db, config.FlinkX, "after_id after_day after message before").want()
	db.Exec("INSERT IGNORE INTO s VALUES (1, '2024-04-00')")
	_, err := p.poll()
	check(t, err)
	if want := []string{"after_day", "after", "message"}; !slices.Equal(p.flawed, want) {
		t.Errorf("the flaws are in %v, want %v", p.flawed, want)
	}
}
