package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var _ sqldb.Replicator = (*conn)(nil)

// actAsReplica also has an UPDATE refuse a value rather than alter it.
func (c *conn) actAsReplica(ctx context.Context) error {
	c.sqlMode = append(c.sqlMode, "STRICT_ALL_TABLES")
	return c.Exec(ctx, "SET foreign_key_checks = 0, sql_safe_updates = 0")
}

func (c *conn) ReplicaFaults(ctx context.Context, tables []*sqldb.Table, _ bool) (faults []string, _ error) {
	var d Dialect
	for _, table := range tables {
		if !table.Triggered {
			continue
		}
		rows, err := c.Query(ctx, fmt.Sprintf("SELECT trigger_name FROM information_schema.triggers "+
			"WHERE event_object_schema = %s AND event_object_table = %s", d.QuoteText(table.ID.Schema), d.QuoteText(table.ID.Name)))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			faults = append(faults, fmt.Sprintf("The trigger %s of %s would repeat what the source's have done, and MySQL cannot turn it off. "+
				"Keep its definition until the cut-over, and run: DROP TRIGGER %s.%s;",
				row[0], table.ID.Name, d.QuoteName(table.ID.Schema), d.QuoteName(row[0])))
		}
	}
	return faults, nil
}

func (c *conn) Loader(_ context.Context, plan *sqldb.WritePlan) (sqldb.Loader, error) {
	return &loader{conn: c, plan: plan}, nil
}

func (c *conn) ChangeEach(ctx context.Context, statements []string) (matched []int64, _ error) {
	for _, statement := range statements {
		rows, err := c.Change(ctx, statement)
		if err != nil {
			return nil, classifyWriteError(err)
		}
		matched = append(matched, rows)
	}
	return matched, nil
}

// Same compares text by its bytes. The plain comparison is there for any index.
func (*conn) Same(field sqldb.Field, literal string) string {
	plain := field.Quoted + " = " + literal
	switch t := &field.Type; {
	case t.Has(record.ParsedJSON):
		return field.Quoted + " = CAST(" + literal + " AS JSON)"
	case t.Kind == record.Bits: // MySQL 5.7 takes 64 bits for a signed number
		return field.Quoted + " = CAST(" + literal + " AS UNSIGNED)"
	case t.Kind.Inexact() && t.Precision > 0: // whose stored bits are not those of the value that it shows
		return fmt.Sprintf("CAST(%s AS DECIMAL(65, %d)) = CAST(%s AS DECIMAL(65, %[2]d))", field.Quoted, t.Scale, literal)
	case t.Has(record.Padded) && t.Kind == record.Text:
		literal = "RTRIM(" + literal + ")"
	case t.Kind != record.Text && t.Kind != record.JSON, t.Has(record.Rewritten | record.Set):
		return plain
	}
	return fmt.Sprintf("%s AND CAST(%s AS BINARY) = CAST(%s AS BINARY)", plain, asUTF8(field.Quoted), literal)
}

// AdvanceCounter relies on the server, which sets no counter below the values in its table.
func (c *conn) AdvanceCounter(ctx context.Context, table *sqldb.Table, column string, last int64) error {
	if !slices.ContainsFunc(table.Columns, func(c sqldb.TableColumn) bool { return c.Name == column && c.FillsNull }) {
		return nil
	}
	return c.Exec(ctx, fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %d", table.Name, last+1))
}

var _ sqldb.SequenceKeeper = (*conn)(nil)

// sequencesOf finds none in MySQL, as only MariaDB has them.
func (c *conn) sequencesOf(ctx context.Context, database string) ([]string, error) {
	rows, err := c.Query(ctx, "SELECT table_name FROM information_schema.tables WHERE table_type = 'SEQUENCE' AND table_schema = "+
		Dialect{}.QuoteText(database))
	return slices.Concat(rows...), err
}

// UsedSequences counts the numbers in the server's cache as given out.
func (c *conn) UsedSequences(ctx context.Context, database string) (sequences []sqldb.UsedSequence, _ error) {
	names, err := c.sequencesOf(ctx, database)
	for i := 0; i < len(names) && err == nil; i++ {
		var rows [][]string
		rows, err = c.Query(ctx, "SELECT next_not_cached_value - increment FROM "+
			sqldb.QuoteTable(Dialect{}, schema.Name{Schema: database, Name: names[i]})+" WHERE next_not_cached_value <> 1")
		for _, row := range rows {
			last, _ := strconv.ParseInt(row[0], 10, 64) // the server has spelled it
			sequences = append(sequences, sqldb.UsedSequence{Name: names[i], Last: last})
		}
	}
	return sequences, err
}

func (c *conn) AdvanceSequence(ctx context.Context, name schema.Name, last int64) (bool, error) {
	names, err := c.sequencesOf(ctx, name.Schema)
	if err != nil || !slices.Contains(names, name.Name) {
		return false, err
	}
	return true, c.Exec(ctx, fmt.Sprintf("DO SETVAL(%s, %d)", sqldb.QuoteTable(Dialect{}, name), last))
}
