package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Words are what a search asks for. A name must have them all, in any order and any case of ASCII.
type Words []string

// WordsOf splits a text at spaces and slashes. It keeps the first ten words.
func WordsOf(text string) Words {
	const most = 10
	words := strings.FieldsFunc(strings.Map(lowerASCII, text), func(r rune) bool { return r == '/' || unicode.IsSpace(r) })
	return words[:min(len(words), most)]
}

// Match reports whether a name has all the words.
func (w Words) Match(name string) bool {
	name = strings.Map(lowerASCII, name)
	return !slices.ContainsFunc(w, func(word string) bool { return !strings.Contains(name, word) })
}

// condition is Match in SQL.
func (w Words) condition(name string) (condition string, args []any) {
	for _, word := range w {
		args = append(args, "%"+likeEscapes.Replace(word)+"%")
	}
	return "true" + strings.Repeat(" AND lower("+name+") LIKE ? ESCAPE '!'", len(w)), args
}

var likeEscapes = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// Jobs returns the jobs that have run or are expected, and whose task and sync have some words between them.
func (l *Ledger) Jobs(ctx context.Context, words Words, limit int) ([]report.Job, error) {
	condition, args := words.condition("task_id || ' ' || sync")
	jobs, err := collect(ctx, l.session, func(j *report.Job) []any { return []any{&j.TaskID, &j.Sync} },
		fmt.Sprint("SELECT task_id, sync FROM (SELECT task_id, sync FROM jobs UNION SELECT task_id, sync FROM expectations) j ",
			"WHERE task_id || sync <> '' AND ", condition, " ORDER BY 1, 2 LIMIT ", limit), args...)
	return jobs, l.wrap(err)
}

// Tables returns the names that have some words, of the tables that runs have written or checked.
func (l *Ledger) Tables(ctx context.Context, words Words, limit int) ([]string, error) {
	condition, args := words.condition("name")
	names, err := collect(ctx, l.session, itself[string],
		fmt.Sprint("SELECT name FROM table_names WHERE ", condition, " ORDER BY 1 LIMIT ", limit), args...)
	return names, l.wrap(err)
}

// Search returns the briefs of the newest runs of a task, and those whose own or application's id starts with some text.
func (l *Ledger) Search(ctx context.Context, text string, limit int) ([]*report.Document, error) {
	ofTask, taskErr := l.Briefs(ctx, Filter{TaskID: text, Limit: limit})
	ofApp, appErr := l.Briefs(ctx, Filter{AppID: text, Limit: limit})
	likeApp, likeErr := l.briefsWhere(ctx, fmt.Sprint("app_id > ? AND app_id < ? ORDER BY app_id DESC LIMIT ", limit),
		text, text+pastEveryPrefix)
	named, err := l.briefsWhere(ctx, fmt.Sprint(idStarts, limit), strings.ToLower(text), strings.ToLower(text)+pastEveryPrefix)
	all := slices.Concat(ofTask, ofApp, named)
	all = append(all, likeApp[:min(len(likeApp), max(limit-len(all), 0))]...)
	return Newest(all, limit), cmp.Or(taskErr, appErr, likeErr, err)
}

// SearchIDs returns the briefs of the runs that have some text anywhere in their own or their application's id.
// Unlike [Ledger.Search], it reads every id.
func (l *Ledger) SearchIDs(ctx context.Context, text string, limit int) ([]*report.Document, error) {
	pattern := "%" + likeEscapes.Replace(strings.Map(lowerASCII, text)) + "%"
	// Each subquery reads only an index.
	return l.briefsWhere(ctx, fmt.Sprint("id IN (SELECT id FROM runs WHERE id LIKE ? ESCAPE '!') OR ",
		"app_id IN (SELECT app_id FROM runs WHERE app_id > '' AND lower(app_id) LIKE ? ESCAPE '!')", newestFirst, " LIMIT ", limit),
		pattern, pattern)
}

// Newest returns so many of some runs, each once, and the newest first.
func Newest(runs []*report.Document, limit int) []*report.Document {
	slices.SortFunc(runs, func(a, b *report.Document) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), strings.Compare(a.RunID, b.RunID))
	})
	runs = slices.CompactFunc(runs, func(a, b *report.Document) bool { return a.RunID == b.RunID })
	return runs[:min(len(runs), limit)]
}
