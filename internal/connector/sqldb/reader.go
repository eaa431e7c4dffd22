package sqldb

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// DefaultSplitFactor is how many splits a table is cut into for each channel.
const DefaultSplitFactor = 5

// A Reader reads tables or queries.
type Reader struct {
	Connections []Connection
	// Subquery, if set, is read in place of the tables, as if it were one.
	Subquery config.Phrase
	// Columns is empty for all of them.
	Columns                  []SelectedColumn
	Where, SplitKey, OrderBy config.Phrase
	SplitFactor              int
	// ExactNames prefers a name as written to its lower case, where both exist.
	ExactNames bool
	// Timeout, if set, is the longest wait for a query's first row.
	Timeout time.Duration
	// Increment is nil unless each run reads only the rows that are new.
	Increment *connector.Increment
	// TableChoice, if it is given, takes the place of the one connection's tables.
	TableChoice connector.TableChoice
	// ColumnChoice is for a reader with no Columns.
	ColumnChoice connector.ColumnChoice
	// OneSnapshot has every read see the database at the same moment, even if that needs a lock.
	OneSnapshot bool

	// pin, if set, has the connections that all reads use. chosen then has the tables of any choice.
	pin    *pin
	chosen []config.Phrase
}

// A SelectedColumn is a column's name or an SQL expression, or else a constant.
type SelectedColumn struct {
	config.Phrase
	Constant *string
	// Format, if set, is how the column's dates are spelled as text.
	Format *record.TimeFormat
}

// Info implements [connector.Reader].
func (r *Reader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{
		EndInfo:      endInfo("reader", r.Connections),
		Name:         r.Connections[0].Servers[0].String(),
		Sources:      countInputs(r.Connections),
		Width:        r.knownWidth(),
		ListsColumns: r.listsColumns(),
		Constants:    map[int]string{},
		Where:        r.Where.Text,
		Filters:      r.filters(),
		WhereVaries:  !isStable(r.Where.Text),
		Increment:    r.Increment,
	}
	info.Identity.Add("where", r.Where.Text)
	for i, column := range r.Columns {
		info.Identity.Add("column", column.Text)
		info.Settings["reader's column formats"] += column.Format.Quoted()
		if column.Constant != nil {
			info.Identity.Add("constant", *column.Constant)
			info.Constants[i] = *column.Constant
		} else if match := literalColumn.FindStringSubmatch(column.Text); match != nil {
			info.Constants[i] = match[1] + match[2]
		}
	}
	r.TableChoice.Identify(&info.Identity)
	r.ColumnChoice.Identify(&info.Identity)
	if r.Increment != nil {
		info.Identity.Add("increment", r.Increment.Column.Text)
	}
	return info
}

var (
	literalColumn = regexp.MustCompile(`(?i)^\s*(?:'([^']*)'|(-?\d+))(?:\s+(?:as\s+)?\S+)?\s*$`)
	filtering     = regexp.MustCompile(`(?i)\b(where|having|limit)\b|'`)
)

var selectsAll = regexp.MustCompile(`(?i)(select|distinct|,|\.)\s*\*`)

// knownWidth returns 0 if only the database can count the columns.
func (r *Reader) knownWidth() int {
	for _, column := range r.Columns {
		if column.Constant == nil && strings.ContainsAny(column.Text, ",*") {
			return 0
		}
	}
	return len(r.Columns)
}

func (r *Reader) listsColumns() bool {
	if len(r.Columns) > 0 {
		return r.knownWidth() > 0
	}
	takesAll := func(sql config.Phrase) bool { return selectsAll.MatchString(sql.Text) }
	return !slices.ContainsFunc(r.Connections, func(c Connection) bool {
		return len(c.Tables) > 0 && (r.Subquery.Text == "" || takesAll(r.Subquery)) || slices.ContainsFunc(c.Queries, takesAll)
	})
}

// filters reports whether it has a query that seems to give only some rows.
func (r *Reader) filters() bool {
	filters := func(sql config.Phrase) bool { return filtering.MatchString(sql.Text) }
	return filters(r.Subquery) || slices.ContainsFunc(r.Connections, func(c Connection) bool {
		return slices.ContainsFunc(slices.Concat(c.Tables, c.Queries), filters)
	})
}
