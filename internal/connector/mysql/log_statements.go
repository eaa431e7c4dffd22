package mysql

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
)

// runStatement is for what the log has as SQL: the bounds of transactions, and definitions.
func (d *logDecoder) runStatement(ctx context.Context, h *replication.EventHeader, e *replication.QueryEvent) error {
	t := d.open
	switch text := string(e.Query); {
	case t == nil:
		return errOutOfStep
	case text == "BEGIN", strings.HasPrefix(text, "XA START"):
		t.begun = true
		return nil
	case text == "COMMIT":
		return d.commit(h)
	case strings.HasPrefix(text, "ROLLBACK") && len(t.changed) > 0: // as when it has also changed a table without transactions
		for table := range t.changed {
			if err := d.add(ctx, connector.Change{Kind: connector.Untold, Table: table}, nil, nil); err != nil {
				return err
			}
		}
	}
	if err := d.obey(ctx, parseStatement(string(e.Query), string(e.Schema))); err != nil {
		return err
	}
	if t.begun && string(e.Query) != "ROLLBACK" {
		return nil
	}
	return d.commit(h)
}

func (d *logDecoder) obey(ctx context.Context, s *statement) error {
	for i := range d.log.tables {
		own := d.log.keyOf(d.log.tables[i].ID)
		inSchema := func(name schema.Name) bool { return d.log.keyOf(name).Schema == own.Schema }
		isOwn := func(name schema.Name) bool { return d.log.keyOf(name) == own || name.Name == "" && inSchema(name) }
		mayBeChosen := func(name schema.Name) bool { return inSchema(name) && !strings.HasPrefix(name.Name, "_waybill_") }
		d.open.redefines = d.open.redefines || s.defines && slices.ContainsFunc(s.tables, mayBeChosen)
		if d.request.Tables[i].Was == nil || !slices.ContainsFunc(s.tables, isOwn) {
			continue
		}
		var err error
		switch s.effect {
		case keepsRows:
		case dropsIndex, dropsKey:
			if t := &d.log.tables[i]; !d.log.forEvents && (s.effect == dropsKey || t.keyedByIndex) {
				err = d.add(ctx, connector.Change{Kind: connector.Untold, Table: i}, nil, nil)
			}
		case emptiesTable:
			err = d.add(ctx, connector.Change{Kind: connector.Truncate, Table: i}, nil, nil)
		case movesRows:
			err = d.add(ctx, connector.Change{Kind: connector.Untold, Table: i}, nil, nil)
		case changesRows:
			err = d.unfollowable(i, "may have been changed by a statement that the log has in place of its rows, "+
				"as its session has another binlog_format")
		case changesTable:
			err = d.unfollowable(i, "was changed by "+s.summary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A statement is what some SQL does to tables.
type statement struct {
	// tables are those that it may concern. One without a name stands for all of its database's.
	tables []schema.Name
	effect effect
	// defines is set if it may create a table or change a definition.
	defines bool
	// summary names the part that has the effect, and has none of its values.
	summary string
}

// An effect is what a statement does to a table that is there, from the mildest up.
type effect uint8

const (
	// keepsRows may add columns.
	keepsRows effect = iota
	// dropsIndex and dropsKey may be undone before the table is next described. Meanwhile, a key would not name one
	// row, or a foreign key would not cascade.
	dropsIndex
	dropsKey
	emptiesTable
	// movesRows brings or takes whole rows, such as those of a partition.
	movesRows
	changesRows
	changesTable
)

var hint = regexp.MustCompile(`(?s)^/\*M?!\d*(.*)\*/$`)

// lexStatement also reads the comments that the server takes for SQL.
func lexStatement(text string) (sql schema.SQL) {
	for _, token := range schema.Lex(schema.MySQL, text) {
		if inner := hint.FindStringSubmatch(token.Text); token.Kind == schema.Hint && inner != nil {
			sql = append(sql, schema.Lex(schema.MySQL, inner[1])...)
		} else {
			sql = append(sql, token)
		}
	}
	if sql.Starts("set statement") {
		return sql.From(sql.Find("for") + 1)
	}
	return sql
}

// parseStatement takes the database that its session was in.
func parseStatement(text, database string) *statement {
	sql := lexStatement(text)
	verb, rest := sql.At(0), without(sql.From(1), "online", "offline", "ignore")
	replaces := rest.Starts("or replace")
	rest = without(rest, "or", "replace")
	object, named := rest.At(0), without(rest.From(1), "if", "not", "exists")
	s := &statement{summary: strings.ToUpper(verb.Text + " " + object.Text), defines: true}
	switch {
	case verb.Is("truncate"):
		return &statement{tables: firstName(without(sql.From(1), "table"), database), effect: emptiesTable}
	case verb.Is("insert", "update", "delete", "replace", "load", "with"):
		return &statement{tables: allNames(sql, database), effect: changesRows}
	case object.Is("database", "schema") && (verb.Is("drop") || replaces):
		s.tables, s.effect = []schema.Name{{Schema: named.At(0).Value}}, changesTable
	case object.Is("index", "unique") && verb.Is("create", "drop"):
		s.tables = firstName(sql.From(sql.Find("on")+1), database)
		if verb.Is("drop") {
			s.effect = effectOf(sql)
		}
	case !object.Is("table", "tables"):
		return new(statement)
	case verb.Is("drop", "rename"):
		s.tables, s.effect = allNames(named, database), changesTable
	case verb.Is("create"):
		s.tables = firstName(named, database)
		if replaces {
			s.effect = changesTable
		}
	case verb.Is("alter"):
		s.readAlteration(named, database)
		if sql.At(1).Is("ignore") || sql.At(2).Is("ignore") { // which deletes the rows that a new key refuses
			s.effect = max(s.effect, movesRows)
		}
	default:
		return new(statement)
	}
	return s
}

// without drops any of some words from the start.
func without(sql schema.SQL, words ...string) schema.SQL {
	for sql.At(0).Is(words...) {
		sql = sql.From(1)
	}
	return sql
}

// cutName returns the table that some SQL starts with, and what follows it.
func cutName(sql schema.SQL, database string) (schema.Name, schema.SQL) {
	first, rest := cutWord(sql)
	if !rest.At(0).Is(".") {
		return schema.Name{Schema: database, Name: first}, rest
	}
	second, rest := cutWord(rest.From(1))
	return schema.Name{Schema: first, Name: second}, rest
}

// cutWord joins the tokens of a name that starts with digits, such as 2024_orders.
func cutWord(sql schema.SQL) (string, schema.SQL) {
	if first, next := sql.At(0), sql.At(1); first.Kind == schema.Number && next.Kind == schema.Word && !next.Spaced {
		return first.Text + next.Text, sql.From(2)
	}
	return cmp.Or(sql.At(0).Value, "?"), sql.From(1)
}

func firstName(sql schema.SQL, database string) []schema.Name {
	name, _ := cutName(sql, database)
	return []schema.Name{name}
}

// allNames takes every word outside parentheses for a table.
func allNames(sql schema.SQL, database string) (names []schema.Name) {
	for len(sql) > 0 {
		if sql[0].Kind == schema.String {
			sql = sql[1:]
			continue
		}
		var name schema.Name
		name, sql = cutName(sql, database)
		names = append(names, name)
	}
	return names
}

func (s *statement) readAlteration(sql schema.SQL, database string) {
	name, rest := cutName(sql, database)
	s.tables = []schema.Name{name}
	if at := rest.Find("table"); at >= 0 { // which a partition is exchanged with, or made of
		s.tables = append(s.tables, firstName(rest.From(at+1), database)...)
	}
	if rest.At(0).Is("wait") {
		rest = rest.From(2)
	}
	for _, clause := range without(rest, "nowait").List() {
		if effect := effectOf(clause); effect > s.effect {
			s.effect, s.summary = effect, strings.ToUpper("ALTER TABLE … "+clause.At(0).Text)
		}
	}
}

// effectOf knows the clauses that can change a value or a row. Any other adds something, or is an option.
func effectOf(clause schema.SQL) effect {
	verb, object := clause.At(0), clause.At(1)
	switch {
	case verb.Is("drop", "truncate", "exchange", "convert", "import", "discard") && object.Is("partition", "table", "tablespace"):
		return movesRows
	case verb.Is("drop") && object.Is("constraint", "foreign", "primary"):
		return dropsKey
	case verb.Is("drop") && object.Is("index", "key"):
		if strings.EqualFold(without(clause.From(2), "if", "exists").At(0).Value, "primary") {
			return dropsKey
		}
		return dropsIndex
	case verb.Is("drop", "rename") && object.Is("index", "key", "check"):
		return keepsRows
	case verb.Is("drop", "rename", "modify", "change", "convert"):
		return changesTable
	}
	return keepsRows
}
