package job

import (
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// A WriteMode says what happens to a row whose key the table already has.
type WriteMode string

// The write modes of a database.
const (
	Insert       WriteMode = "insert"        // the row is dirty
	InsertIgnore WriteMode = "insert ignore" // the row is filtered
	Replace      WriteMode = "replace"       // the old row is deleted first
	Upsert       WriteMode = "update"        // the old row is updated
)

// A DatabaseWriter writes to one table, or to one for each of the reader's.
type DatabaseWriter struct {
	Connections []Connection
	// Columns is empty for all of them, in the table's order.
	Columns      []Phrase
	ColumnsPlace Place
	// OrderChosen is set if the job itself says in which order the reader gives its columns.
	OrderChosen bool
	// PreSQL and PostSQL run once for each table, whose name replaces @table.
	PreSQL, PostSQL []Phrase
	Mode            WriteMode
	ModePlace       Place
	// Key is what an upsert matches rows by. If empty, it is the table's own.
	Key []Phrase
	// KeepOnNull makes an upsert keep the old value where the new one is NULL.
	KeepOnNull bool
	// ExactNames prefers a name as written to its lower case, where both exist.
	ExactNames bool
	// Adapt creates a missing table, and pairs columns by name rather than
	// position, unless the source's are Unnamed.
	Adapt, Unnamed bool
}

func (*DatabaseWriter) isWriter() {}

func (p *parser) databaseWriter(engine Engine, n node) *DatabaseWriter {
	n.allow("batchSize", "batchByteSize", "flushIntervalMills", "insertSqlMode", "semantic", "fullColumn")
	w := &DatabaseWriter{
		PreSQL:     statements(n.get("preSql")),
		PostSQL:    statements(n.get("postSql")),
		ExactNames: p.dialect == ChunJun,
	}
	w.Connections = p.connections(engine, n, func(entry node, c *Connection) {
		if len(c.Tables) == 0 {
			entry.get("table").fail("is required")
		}
		for _, hook := range []string{"preSql", "postSql"} {
			if sql := entry.get(hook); sql.set() && len(n.get("connection").items()) > 1 {
				sql.fail("with several connections, %s belongs beside connection, not in it", hook)
			}
		}
		w.PreSQL = append(w.PreSQL, statements(entry.get("preSql"))...)
		w.PostSQL = append(w.PostSQL, statements(entry.get("postSql"))...)
	})
	if p.dialect != DataX && countInputs(w.Connections) > 1 {
		n.get("connection").fail("%s writes only to the first table and skips the others; list one", p.dialect)
	}

	columns := n.get("column").required()
	w.ColumnsPlace = columns.place
	if items := columns.items(); !allColumns(items) {
		for _, item := range items {
			if item.is(loosejson.Object) {
				item.allow("type", "key", "index", "format")
				item.get("value").refuse("a constant belongs in the reader's columns")
				item = item.get("name")
			}
			w.Columns = append(w.Columns, splitNames(item.required().phrase())...)
		}
	}

	readMode(w, n)
	allReplace := n.get("allReplace").boolean(false)
	w.KeepOnNull = w.Mode == Upsert && p.dialect == ChunJun && engine == MySQL && !allReplace
	return w
}

// splitNames reads "a, b" as two names, as SQL does when the peers join a list.
func splitNames(list Phrase) []Phrase {
	var names []Phrase
	for _, name := range SplitOutside(list.Text, ',') {
		name = strings.TrimSpace(name)
		if name != "" {
			names = append(names, Phrase{name, list.Place})
		}
	}
	return names
}

var writeMode = regexp.MustCompile(
	`(?i)^(?:(insert|replace)(?:\s+(?:low_priority|high_priority|delayed))?(\s+ignore)?|(?:update|upsert)\s*(?:\((.+)\))?)$`)

func readMode(w *DatabaseWriter, n node) {
	mode := n.get("writeMode")
	if other := n.get("mode"); other.set() && (!mode.set() || mode.word() == "insert") {
		mode = other
	}
	w.Mode, w.ModePlace = Insert, mode.place
	if mode.set() {
		switch match := writeMode.FindStringSubmatch(mode.phrase().Text); {
		case match == nil:
			mode.fail("unknown write mode %q; use insert, insert ignore, replace or update", mode.text())
		case match[1] == "":
			w.Mode, w.Key = Upsert, splitNames(Phrase{match[3], mode.place})
		case strings.EqualFold(match[1], "replace"):
			w.Mode = Replace
		case match[2] != "":
			w.Mode = InsertIgnore
		}
	}

	for _, key := range []node{n.get("uniqueKey"), n.get("updateKey")} {
		if members := key.members(); len(members) > 0 {
			key = members[0]
			if len(members) > 1 && w.Mode == Upsert {
				members[1].fail("an upsert has one key; list its columns together")
			}
		}
		if len(w.Key) == 0 {
			for _, name := range key.phrases() {
				w.Key = append(w.Key, splitNames(name)...)
			}
		}
	}
}
