package jobfile_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/job"
)

func TestTheKeyIsWhatDecidesTheRows(t *testing.T) {
	text := file("speed: {channel: 2}, errorLimit: {record: 5}",
		plugin("mysqlreader", `username: "ann", password: "one", column: ["a"], where: "day = 1", splitPk: "id", connection: [{jdbcUrl: "jdbc:mysql://db1/shop?useSSL=false", table: "s"}]`)+
			`, transformer: [{name: "dx_substr", parameter: {columnIndex: 0, paras: ["1", "3"]}}]`,
		plugin("postgresqlwriter",
			`column: ["b"], batchSize: 10, preSql: "DELETE FROM t", connection: [{jdbcUrl: "jdbc:postgresql://db2/mart", table: "t"}]`))
	key := func(text string) string { return valid(t, text, job.Options{}).Key("nightly", "orders") }

	const stored = "63e7f2c9c94d73bfb7912bf9eeda5c59" // ledgers and targets hold such keys
	if got := key(text); got != stored {
		t.Errorf("the key is %s, and was %s", got, stored)
	}
	for same, changes := range map[bool][]string{
		true: {
			"channel: 2>channel: 8", "record: 5>record: 9", "ann>bob", `"one">"two"`, `"id">"other"`,
			"useSSL=false>useSSL=true", "Size: 10>Size: 99", "DELETE FROM>TRUNCATE",
		},
		false: {
			"db1>db3", "shop>depot", `"s">"u"`, `["a"]>["c"]`, "day = 1>day = 2", `"3">"4"`,
			"columnIndex: 0>columnIndex: 1", "db2>db3", `"t">"u"`, `["b"]>["c"]`,
		},
	} {
		for _, change := range changes {
			before, after, _ := strings.Cut(change, ">")
			if !strings.Contains(text, before) || (key(strings.Replace(text, before, after, 1)) == stored) != same {
				t.Errorf("after %s, that the key is the same is not %t", change, same)
			}
		}
	}
}

func TestWhetherPreSQLEmptiesTheTarget(t *testing.T) {
	for want, statements := range map[bool][]string{
		true:  {"TRUNCATE @table", "truncate table `T`", "DELETE FROM t WHERE 1=1", "SET x = 1; DROP TABLE IF EXISTS other, t CASCADE"},
		false: {"DELETE FROM t WHERE day = 1", "TRUNCATE t_old", "TRUNCATE staging.t", "SELECT '; TRUNCATE t'", "DELETE FROM t LIMIT 5"},
	} {
		for _, sql := range statements {
			if got := valid(t, writing(fmt.Sprintf("preSql: %q", sql)), job.Options{}).Effects().Empties; got != want {
				t.Errorf("%s: got %t", sql, got)
			}
		}
	}
}

// An unfinished run has hashes of these spellings, and is resumed only if they are the same.
func TestSettingsKeepTheirStoredSpellings(t *testing.T) {
	text := file("",
		plugin("mysqlreader", `column: ["a"], connection: [{jdbcUrl: "jdbc:mysql://db/s?serverTimezone=UTC&yearIsDateType=true", table: "s"}]`),
		plugin("postgresqlwriter", `column: ["b"], session: ["SET work_mem = '1GB'", "SET ROLE etl"], writeMode: "update(b)",
			connection: [{jdbcUrl: "jdbc:postgresql://db/m", table: "t"}]`))
	want := map[string]string{
		"dialect":                          "DataX",
		"time zone":                        "GMT+8",
		"formats of times":                 `""""""`,
		"encoding of binary data":          "<nil>",
		"treatment of empty text":          "false",
		"reader's column formats":          `""`,
		"reader's session and URL options": "UTC 0 false true\n",
		"writer's session and URL options": " 0 false false\nSET ROLE etl\n",
		"write mode":                       "updatefalse b",
	}
	if got := valid(t, text, job.Options{}).ValueSettings(); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
