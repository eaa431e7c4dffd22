package job

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// ValueSettings spells the settings that can change a value on its way, and that [Job.Key] leaves out. The
// names are for messages. Runs store hashes of the spellings, so a new setting needs a new name.
func (j *Job) ValueSettings() map[string]string {
	formats := j.Casts.Formats
	settings := map[string]string{
		"dialect":                 string(j.Dialect),
		"time zone":               zoneName(j.Casts.Zone),
		"formats of times":        pattern(formats.Date) + pattern(formats.Time) + pattern(formats.DateTime),
		"encoding of binary data": fmt.Sprint(j.Casts.Charset),
		"treatment of empty text": fmt.Sprint(j.Casts.KeepEmpty),
	}
	for _, extra := range formats.Extra {
		settings["formats of times"] += pattern(extra)
	}
	switch r := j.Reader.(type) {
	case *DatabaseReader:
		settings["reader's session and URL options"] = spellSessions(r.Connections)
		for _, column := range r.Columns {
			settings["reader's column formats"] += pattern(column.Format)
		}
	case *FileReader:
		settings["reader's file format"] = spellFileReader(r)
		for _, column := range r.Columns {
			settings["reader's column formats"] += column.Kind.String() + pattern(column.Format)
		}
	}
	switch w := j.Writer.(type) {
	case *DatabaseWriter:
		settings["writer's session and URL options"] = spellSessions(w.Connections)
		settings["write mode"] = fmt.Sprint(w.Mode, w.KeepOnNull)
		for _, column := range w.Key {
			settings["write mode"] += " " + column.Text
		}
	case *FileWriter:
		settings["writer's format of times"] = pattern(w.TimeFormat)
	}
	return settings
}

// WithoutDataXCasts returns the job with only the conversions that all dialects share.
func (j *Job) WithoutDataXCasts() *Job {
	if !j.Casts.DataX {
		return j
	}
	plain := *j
	plain.Casts.DataX, plain.Casts.Charset = false, nil
	if reader, ok := j.Reader.(*FileReader); ok {
		r := *reader
		r.Casts.DataX, r.Casts.Charset = false, nil
		plain.Reader = &r
	}
	return &plain
}

func zoneName(zone *time.Location) string {
	if zone == nil {
		return ""
	}
	return zone.String()
}

func pattern(format *record.TimeFormat) string {
	if format == nil {
		return `""`
	}
	return fmt.Sprintf("%q", format.String())
}

func spellFileReader(r *FileReader) string {
	f := &r.Format
	null := *cmp.Or(f.Null, new("(none)"))
	return fmt.Sprintf("%q %d %t %q %v %d %t %d %t %t",
		f.Delimiter, f.Quote, f.Backslash, null, f.Charset, r.SkipLines, r.Header, r.Comment, r.TrimSpace, r.KeepBlankLines)
}

// tuning finds a statement or an option that only sets how long, how fast, how safely or within what limits a server works.
var tuning = regexp.MustCompile(`(?i)^(pragma\s|(set\s+(session\s+|@@(session\.)?)?|-c\s*|--)` +
	`(\w*(timeout|_time|_mem|_buffers|_size|_checks|_cost)|(synchronous|max|innodb|enable|jit|log)\w*|sql_log_bin|application_name)\s*(=|to\b))[^,;]*$`)

var optionStart = regexp.MustCompile(`\s+(-c|--)`)

func spellSessions(connections []Connection) string {
	var spelled strings.Builder
	for _, c := range connections {
		server := c.Servers[0]
		fmt.Fprintln(&spelled, zoneName(server.Zone), server.ZeroDates, server.TinyIntIsBool, server.YearIsDate)
		statements := strings.Split(optionStart.ReplaceAllString(server.Options, "\n$1"), "\n")
		for _, statement := range server.Session {
			statements = append(statements, statement.Text)
		}
		for _, statement := range statements {
			if statement != "" && !tuning.MatchString(statement) {
				fmt.Fprintln(&spelled, statement)
			}
		}
	}
	return spelled.String()
}
