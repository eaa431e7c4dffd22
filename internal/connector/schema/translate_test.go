package schema

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// spellingOf marks what it spells, so that a test sees which parts went through it.
func spellingOf(system System) *Spelling {
	return &Spelling{
		System:     system,
		QuoteName:  func(name string) string { return "[" + name + "]" },
		QuoteText:  func(text string) string { return "<" + text + ">" },
		Length:     "LENGTH",
		Concat:     func(parts []string) string { return "JOIN(" + strings.Join(parts, ", ") + ")" },
		Now:        func(*record.Type) string { return "NOW" },
		RandomUUID: "UUID",
	}
}

// draftOf has the columns n, price, s, born and seen. It renames n to m, and leaves out secret.
func draftOf(from, to System) *Draft {
	source := &Table{System: from, Name: Name{"public", "t"}}
	names := map[string]string{}
	kinds := map[string]record.Kind{
		"n": record.Int, "price": record.Decimal, "s": record.Text, "born": record.Date, "seen": record.DateTime, "secret": record.Int,
	}
	for name, kind := range kinds {
		source.Columns = append(source.Columns, Column{Column: record.Column{Name: name, Type: record.Type{Kind: kind, Precision: 9}}})
		names[name] = name
	}
	names["n"] = "m"
	delete(names, "secret")
	return &Draft{Design: &Design{Spelling: spellingOf(to), SourceCurrent: "public"}, Source: source, Names: names}
}

func TestAnExpressionIsTranslatedOnlyIfItMeansTheSame(t *testing.T) {
	for _, c := range []struct {
		from, to  System
		sql, want string
	}{
		{PostgreSQL, MySQL, `((n > 0) AND (price >= (0)::numeric))`, `([m] > 0) AND ([price] >= 0)`},
		{PostgreSQL, MySQL, `((s)::text = ANY ((ARRAY['a'::character varying, 'it''s'::character varying])::text[]))`, `[s] IN (<a>, <it's>)`},
		{PostgreSQL, MySQL, `s || 'x'::text`, `JOIN([s], <x>)`},
		{PostgreSQL, MySQL, `CASE WHEN n IS NULL THEN 0 ELSE n * 2 END`, `CASE WHEN [m] IS NULL THEN 0 ELSE [m] * 2 END`},
		{MySQL, PostgreSQL, "char_length(`s`) between 1 and 5", `LENGTH([s]) BETWEEN 1 AND 5`},
		{MySQL, PostgreSQL, "`s` like _utf8mb4'%@%'", `[s] LIKE <%@%>`},
		{MySQL, PostgreSQL, "`s` <> 'a\\nb'", "[s] <> <a\nb>"},
		{SQLite, PostgreSQL, `N not in (1, -2) -- why`, `[m] NOT IN (1, -2)`},
		{PostgreSQL, PostgreSQL, `(n / 2) > md5('n')::n`, `([m] / 2) > md5('n')::n`},

		{PostgreSQL, MySQL, `n / 2`, ""},                           // it is not whole in MySQL
		{PostgreSQL, MySQL, `s > 'a'::text`, ""},                   // the order is the collation's
		{PostgreSQL, MySQL, `concat(s, s)`, ""},                    // it takes NULL for empty text
		{PostgreSQL, MySQL, `(price)::integer`, ""},                // it rounds
		{PostgreSQL, MySQL, `seen > '2020-01-01 00:00:00+02'`, ""}, // it has a zone
		{PostgreSQL, SQLite, `price * 2`, ""},                      // it would be a float
		{PostgreSQL, SQLite, `lower(s)`, ""},                       // it would be of ASCII alone
		{MySQL, PostgreSQL, "length(`s`) > 1", ""},                 // it counts bytes
		{MySQL, PostgreSQL, "`s` like 'a%'", ""},                   // case would matter
		{MySQL, PostgreSQL, "`s` = 1", ""},                         // it converts
		{MySQL, PostgreSQL, "`secret` > 0", ""},                    // the column is not copied
		{PostgreSQL, PostgreSQL, `n > secret`, ""},                 // nor is it here
		{SQLite, PostgreSQL, `n > 0; DROP TABLE t`, ""},            // it is no expression
		{SQLite, PostgreSQL, `n between 1`, ""},                    // it is cut short
		{MySQL, SQLite, "`born` > '2020-01-01 10:00:00'", ""},      // it would be compared as text
	} {
		d := draftOf(c.from, c.to)
		got := d.Translate("check", "c", Lex(c.from, c.sql))
		if got != c.want || (len(d.Omissions) == 1) != (c.want == "") {
			t.Errorf("%s from %s to %s gave %q and the omissions %v; want %q", c.sql, c.from, c.to, got, d.Omissions, c.want)
		}
	}
}

func TestADefaultIsTranslatedIfItIsAValueOrThePresent(t *testing.T) {
	for _, c := range []struct {
		from      System
		kind      record.Kind
		sql, want string
	}{
		{PostgreSQL, record.Int, `'-1'::integer`, "-1"},
		{PostgreSQL, record.Text, `'new'::character varying`, "<new>"},
		{PostgreSQL, record.Instant, `now()`, "NOW"},
		{PostgreSQL, record.Date, `('now'::text)::date`, "NOW"},
		{PostgreSQL, record.UUID, `public.uuid_generate_v4()`, "UUID"},
		{MySQL, record.Decimal, `'4.99'`, "4.99"},
		{MySQL, record.DateTime, `current_timestamp(3)`, "NOW"},
		{SQLite, record.Bool, `1`, "TRUE"},
		{SQLite, record.Text, `"none"`, "<none>"},
		{SQLite, record.Text, `(datetime('now'))`, "NOW"},

		{MySQL, record.Date, `'0000-00-00'`, ""},
		{PostgreSQL, record.Instant, `'2020-01-01 00:00:00+00'::timestamp with time zone`, ""},
		{PostgreSQL, record.DateTime, `(now() + '1 day'::interval)`, ""},
		{SQLite, record.Int, `'many'`, ""},
	} {
		column := &Column{Column: record.Column{Type: record.Type{Kind: c.kind}}, Default: Lex(c.from, c.sql)}
		if got, _ := translateDefault(&Table{System: c.from}, spellingOf("another"), column); got != c.want {
			t.Errorf("%s of %s gave %q, want %q", c.sql, c.from, got, c.want)
		}
	}
}
