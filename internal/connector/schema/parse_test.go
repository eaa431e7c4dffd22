package schema

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/test/property"
)

const mysqlTable = "CREATE TABLE `t (1)` (\n" +
	"  `id` int(10) unsigned NOT NULL AUTO_INCREMENT,\n" +
	"  `a``b` varchar(9) CHARACTER SET latin1 COLLATE latin1_bin DEFAULT 'x, ''y'' (' COMMENT 'not null\\n',\n" +
	"  `seen` timestamp NULL DEFAULT current_timestamp() ON UPDATE current_timestamp(),\n" +
	"  `twice` int GENERATED ALWAYS AS ((`id` * 2)) STORED,\n" +
	"  PRIMARY KEY (`id`),\n" +
	"  UNIQUE KEY `u` (`a``b`(4),`seen` DESC),\n" +
	"  FULLTEXT KEY `words` (`a``b`),\n" +
	"  CONSTRAINT `f` FOREIGN KEY (`id`) REFERENCES `other`.`p` (`k`) ON DELETE SET NULL\n" +
	") ENGINE=InnoDB COMMENT='a = b'"

const sqliteTable = `create table t ( -- a comment, with a ( in it
	id integer primary key autoincrement,
	[a b] text collate nocase not null unique /* check */,
	p references parent(k) on delete set default deferrable initially deferred check (p > 0) default -1,
	constraint positive check (id > 0))`

// outline has a line for each column and each constraint.
func outline(t *testing.T, system System, statement string) (lines []string) {
	t.Helper()
	table, err := ParseTable(system, Name{"main", "t"}, statement)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range table.Columns {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%t|%s|%s|%s|%t|%q",
			c.Name, c.Declared, c.Collation, c.NotNull, c.Default, c.OnUpdate, c.Formula, c.Counter != nil, c.Comment))
	}
	for _, c := range table.Constraints {
		var parts []string
		for _, part := range c.Parts {
			parts = append(parts, fmt.Sprint(part.Column, ":", part.Prefix, ":", part.Descending))
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%s|%s|%s|%s%s|%s|%s|%s|%s|%s", c.Kind, c.Name, parts, c.Method,
			c.Condition, c.Parent.Schema, c.Parent.Name, strings.Join(c.ParentColumns, ","), c.OnDelete, c.Deferral), "|"))
	}
	return append(lines, table.Comment)
}

func TestMySQLsCreateTableIsRead(t *testing.T) {
	want := []string{
		`id|int(10) unsigned||true||||true|""`,
		"a`b|varchar(9)|CHARACTER SET latin1 COLLATE latin1_bin|false|'x, ''y'' ('|||false|\"not null\\n\"",
		`seen|timestamp||false|current_timestamp()|current_timestamp()||false|""`,
		"twice|int||false|||(`id` * 2)|false|\"\"",
		"primary key||[id:0:false]",
		"unique key|u|[a`b:4:false seen:0:true]",
		"index|words|[a`b:0:false]|fulltext",
		"foreign key|f|[id:0:false]||other|p|k|SET NULL",
		"a = b",
	}
	if got := outline(t, MySQL, mysqlTable); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestACreateTableIsReadAsItWasTypedIntoSQLite(t *testing.T) {
	want := []string{
		`id|integer||false||||true|""`,
		`a b|text|COLLATE nocase|true||||false|""`,
		`p|||false|-1|||false|""`,
		"primary key||[id:0:false]",
		"unique key||[a b:0:false]",
		"foreign key||[p:0:false]||main|parent|k|SET DEFAULT|DEFERRABLE INITIALLY DEFERRED",
		"check||[]|p > 0",
		"check|positive|[]|id > 0",
		"",
	}
	if got := outline(t, SQLite, sqliteTable); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestLexingKeepsWhatItReadOfAnyPieceOfAStatement(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		system := rapid.SampledFrom([]System{MySQL, SQLite}).Draw(t, "system")
		statement := map[System]string{MySQL: mysqlTable, SQLite: sqliteTable}[system]
		cut := rapid.IntRange(0, len(statement)).Draw(t, "cut")
		piece := statement[:cut] + statement[rapid.IntRange(cut, len(statement)).Draw(t, "rest"):]
		if table, err := ParseTable(system, Name{}, piece); (table == nil) == (err == nil) {
			t.Fatalf("%s gave %v, %v", piece, table, err)
		}
		once := Lex(system, piece).String()
		if twice := Lex(system, once).String(); !strings.HasPrefix(twice, once) { // an open quote takes in what closes its group
			t.Fatalf("%s became %s", once, twice)
		}
	})
}

func TestANameThatIsTakenGetsItsTablesNameAndThenANumber(t *testing.T) {
	d := &Design{Taken: map[Name]string{{"s", "idx"}: ""}}
	long := strings.Repeat("é", 40)
	for i, c := range []struct{ wanted, want string }{
		{"IDX", "t_IDX"}, {"idx", "t_idx_2"}, {"t_idx", "t_idx_3"}, {long, long[:62]}, {long, "t_" + long[:60]},
	} {
		if got := d.Reserve(Name{"s", c.wanted}, "t").Name; got != c.want {
			t.Errorf("name %d is %s, want %s", i, got, c.want)
		}
	}
}
