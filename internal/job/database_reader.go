package job

import (
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// DefaultSplitFactor is how many splits a table is cut into for each channel.
const DefaultSplitFactor = 5

// A DatabaseReader reads tables or queries.
type DatabaseReader struct {
	Connections []Connection
	// Subquery, if set, is read in place of the tables, as if it were one.
	Subquery Phrase
	// Columns is empty for all of them.
	Columns                  []SelectedColumn
	Where, SplitKey, OrderBy Phrase
	SplitFactor              int
	// ExactNames prefers a name as written to its lower case, where both exist.
	ExactNames bool
	// Timeout, if set, is the longest wait for a query's first row.
	Timeout time.Duration
	// Increment is nil unless each run reads only the rows that are new.
	Increment *Increment
}

func (*DatabaseReader) isReader() {}

// A SelectedColumn is a column's name or an SQL expression, or else a constant.
type SelectedColumn struct {
	Phrase
	Constant *string
	// Format, if set, is how the column's dates are spelled as text.
	Format *record.TimeFormat
}

func (p *parser) databaseReader(job *Job, engine Engine, n node) *DatabaseReader {
	n.allow("fetchSize", "splitStrategy", "requestAccumulatorInterval")
	if encoding := n.get("mandatoryEncoding"); !strings.HasPrefix(encoding.word(), "utf") {
		encoding.refuse("mandatoryEncoding is not supported; convert the column in SQL instead")
	}
	r := &DatabaseReader{
		Subquery:    sqlPhrase(n.get("customSql")),
		Where:       sqlPhrase(n.get("where")),
		SplitKey:    n.get("splitPk").phrase(),
		OrderBy:     n.get("orderByColumn").phrase(),
		SplitFactor: n.get("splitFactor").within(1, 100, DefaultSplitFactor),
		ExactNames:  p.dialect == ChunJun,
		Timeout:     time.Duration(n.get("queryTimeOut").within(0, 1<<30, 0)) * time.Second,
	}
	r.Increment = increment(n, job.Casts.Zone)
	queries := 0
	r.Connections = p.connections(engine, n, func(entry node, c *Connection) {
		c.Queries = statements(entry.get("querySql"))
		queries += len(c.Queries)
		switch {
		case len(c.Queries) > 0 && (len(c.Tables) > 0 || r.Subquery.Text != ""):
			entry.get("querySql").fail("querySql excludes table and customSql; keep one")
		case r.Subquery.Text != "":
			c.Tables = []Phrase{r.Subquery}
		case len(c.Queries)+len(c.Tables) == 0:
			entry.fail("needs a table or a querySql")
		}
	})
	n.get("querySql").refuse("querySql belongs inside connection")

	columns := n.get("column")
	switch inputs := countInputs(r.Connections); {
	case queries > 0 && queries < inputs:
		n.get("connection").fail("mixes table and querySql; keep one")
	case queries > 0 && r.Increment != nil:
		n.get("increColumn").fail("needs a table or customSql, as querySql is run as it is")
	case queries > 0:
		for _, void := range []node{n.get("where"), n.get("splitPk")} {
			if void.set() {
				void.warn("has no effect with querySql")
			}
		}
		r.Where, r.SplitKey = Phrase{}, Phrase{}
		return r
	case inputs > 1 && p.dialect != DataX:
		n.get("connection").warn("%s reads only the first table; waybill reads all %d", p.dialect, inputs)
	}
	if items := columns.required().items(); !allColumns(items) {
		for _, item := range items {
			r.Columns = append(r.Columns, selectedColumn(item))
		}
	}
	return r
}

func sqlPhrase(n node) Phrase { return Phrase{TrimSQL(n.filled()), n.place} }

func selectedColumn(n node) SelectedColumn {
	if !n.is(loosejson.Object) {
		return SelectedColumn{Phrase: n.required().phrase()}
	}
	n.allow("type", "key", "index") // the database knows the type
	column := SelectedColumn{Phrase: n.get("name").phrase(), Format: n.get("format").timeFormat()}
	if value := n.get("value"); value.set() || value.present() && column.Text == "" {
		column.Constant = new(value.filled())
	} else {
		n.get("name").required()
	}
	return column
}
