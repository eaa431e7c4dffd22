package job

import (
	"regexp"
	"slices"
	"strings"
)

// Effects are what a job does to its target, as far as that decides whether it may start over.
type Effects struct {
	PreSQL, PostSQL bool
	// Empties is set if it removes all that the target had, and Deletes if it may remove some.
	Empties, Deletes bool
	// Reworks is set if postSql may change or move the rows written.
	Reworks bool
	// Calls is set if postSql calls a function, which may do so unseen.
	Calls bool
	// Upserts is set if writing a row twice leaves it once.
	Upserts bool
	// Ignores is set if a row whose key is taken is skipped.
	Ignores bool
	// Stages is set if nothing shows in the target until the run has finished.
	Stages bool
}

// Appends reports whether the job does nothing but add rows.
func (h Effects) Appends() bool { return !h.PreSQL && !h.Empties && !h.Upserts }

// Removes reports whether the job seems to remove rows from its target.
func (h Effects) Removes() bool { return h.Empties || h.Deletes }

// Restartable reports whether a new run may deal with the rows that an unfinished one left.
// Whether preSql does is known only once it has been tried.
func (h Effects) Restartable() bool { return h.PreSQL || h.Empties || h.Upserts || h.Stages }

// Effects reads them from the job.
func (j *Job) Effects() (h Effects) {
	switch w := j.Writer.(type) {
	case *FileWriter:
		return Effects{Empties: w.Mode != Append && w.Mode != NonConflict, Stages: true}
	case *DatabaseWriter:
		h = Effects{
			PreSQL:  len(w.PreSQL) > 0,
			PostSQL: len(w.PostSQL) > 0,
			Empties: true,
			Deletes: true,
			Upserts: w.Mode == Upsert || w.Mode == Replace,
		}
		h.Calls = slices.ContainsFunc(w.PostSQL, func(sql Phrase) bool { return calling.MatchString(sql.Text) })
		h.Ignores = w.Mode == InsertIgnore
		for _, table := range w.Tables() {
			_, emptied := w.Cleared(table)
			h.Empties = h.Empties && emptied
			h.Deletes, h.Reworks = h.Deletes && may(w.PreSQL, deleting, table), h.Reworks || may(w.PostSQL, deleting,
				table) || may(w.PostSQL, updating, table)
		}
	}
	return h
}

var (
	deleting = regexp.MustCompile(`(?i)\b(delete|truncate|drop\s+(table|partition)|rename|or\s+replace\s+table)\b`)
	updating = regexp.MustCompile(`(?i)\b(update|merge|exchange)\b`)
	calling  = regexp.MustCompile(`(?is)(^|;)\s*select\b.*\w\(`)
	// opaque statements may do anything.
	opaque = regexp.MustCompile(`(?i)^\s*(call|do|drop\s+schema)\b`)
)

// may reports whether a hook may do something to a table.
func may(hook []Phrase, do *regexp.Regexp, table string) bool {
	return slices.ContainsFunc(hook, func(sql Phrase) bool {
		return opaque.MatchString(sql.Text) || slices.ContainsFunc(SplitOutside(sql.Text, ';'), func(statement string) bool {
			return do.MatchString(statement) && Mentions(statement, table)
		})
	})
}

// Mentions reports whether SQL has a table's name, or @table.
func Mentions(sql, table string) bool {
	parts := SplitOutside(table, '.')
	name := strings.Trim(parts[len(parts)-1], "`\"")
	return regexp.MustCompile(`(?i)(^|\W)(@table|` + regexp.QuoteMeta(name) + `)(\W|$)`).MatchString(sql)
}

var emptying = regexp.MustCompile(`(?is)^(?:truncate(?:\s+table)?|delete\s+from|drop\s+table(?:\s+if\s+exists)?)\s+(?:only\s+)?(.+?)` +
	`(?:\s+(?:restart\s+identity|continue\s+identity|cascade|restrict|where\s+(?:true|1\s*=\s*1|1)))*$`)

// empties reports whether SQL plainly removes every row of a table.
func empties(sql, table string) bool {
	for _, statement := range SplitOutside(sql, ';') {
		match := emptying.FindStringSubmatch(strings.TrimSpace(statement))
		if match != nil && slices.ContainsFunc(SplitOutside(match[1], ','), func(name string) bool {
			return sameTable(name, table)
		}) {
			return true
		}
	}
	return false
}

func sameTable(named, table string) bool {
	parts := func(name string) []string {
		return SplitOutside(strings.NewReplacer("`", "", `"`, "").Replace(strings.ToLower(strings.TrimSpace(name))), '.')
	}
	a, b := parts(named), parts(table)
	// public.orders is the table orders, but staging.orders need not be.
	return a[len(a)-1] == "@table" || slices.Equal(a, b) ||
		len(a) == 2 && len(b) == 1 && a[1] == b[0] && (a[0] == "public" || a[0] == "main")
}
