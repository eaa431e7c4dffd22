package job

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var deletingSome = regexp.MustCompile(`(?is)^delete\s+from\s+(?:only\s+)?(\S+)\s+where\s+(.+)$`)

// Cleared returns the condition of the rows that preSql deletes from one of the writer's
// tables, or "". all is set if it empties the table.
func (w *DatabaseWriter) Cleared(table string) (condition string, all bool) {
	var conditions []string
	for _, sql := range w.PreSQL {
		if empties(sql.Text, table) {
			return "", true
		}
		for _, statement := range SplitOutside(sql.Text, ';') {
			if match := deletingSome.FindStringSubmatch(strings.TrimSpace(statement)); match != nil && sameTable(match[1],
				table) {
				conditions = append(conditions, match[2])
			}
		}
	}
	if len(conditions) > 1 {
		return "(" + strings.Join(conditions, "\n) OR (") + "\n)", false
	}
	return strings.Join(conditions, ""), false
}

// Tables returns the names of the writer's tables, in the order of its targets.
func (w *DatabaseWriter) Tables() (names []string) {
	for _, c := range w.Connections {
		for _, table := range c.Tables {
			names = append(names, table.Text)
		}
	}
	return names
}

// TargetName is what the target calls itself, for a run that could not open it.
func (j *Job) TargetName() string {
	switch w := j.Writer.(type) {
	case *FileWriter:
		return w.String()
	case *DatabaseWriter:
		tables := w.Tables()
		name := w.Connections[0].Servers[0].String() + " " + tables[0]
		if len(tables) > 1 {
			name += fmt.Sprintf(" and %d more", len(tables)-1)
		}
		return name
	}
	return ""
}

var (
	literalColumn = regexp.MustCompile(`(?i)^\s*(?:'([^']*)'|(-?\d+))(?:\s+(?:as\s+)?\S+)?\s*$`)
	filtering     = regexp.MustCompile(`(?i)\b(where|having|limit)\b|'`)
)

// Constants returns the text of each of the reader's columns that is the same in every row, by its place.
func (j *Job) Constants() map[int]string {
	constants := map[int]string{}
	switch r := j.Reader.(type) {
	case *FileReader:
		for i, column := range r.Columns {
			if column.Constant != nil {
				constants[i] = column.Constant.String()
			}
		}
	case *DatabaseReader:
		for i, column := range r.Columns {
			if match := literalColumn.FindStringSubmatch(column.Text); column.Constant != nil {
				constants[i] = *column.Constant
			} else if match != nil {
				constants[i] = match[1] + match[2]
			}
		}
	}
	return constants
}

// Queries reports whether the job reads a query that seems to give only some rows.
func (j *Job) Queries() bool {
	r, ok := j.Reader.(*DatabaseReader)
	filters := func(sql Phrase) bool { return filtering.MatchString(sql.Text) }
	return ok && (filters(r.Subquery) || slices.ContainsFunc(r.Connections, func(c Connection) bool {
		return slices.ContainsFunc(slices.Concat(c.Tables, c.Queries), filters)
	}))
}
