package job

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// Key hashes what decides a job's rows, and some more parts, into 32 hex digits. It leaves
// out credentials, tuning, hooks and startLocation. Runs and positions are found by it, so
// what it takes in must never change.
func (j *Job) Key(more ...string) string {
	id := slices.Clone(j.Reader.Identity)
	for _, t := range j.Transformers {
		id.Add("transformer", append([]string{t.Name.Text}, t.Paras...)...)
		for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
			id.Add("parameter", name, t.Parameters[name].Text)
		}
	}
	id.Add("writer")
	id = append(id, j.Writer.Identity...)
	id.Add("more", more...)
	sum := sha256.Sum256(id)
	return hex.EncodeToString(sum[:16])
}

// Login hashes what, beyond the key, can decide which tables a job's names mean: its accounts and sessions.
func (j *Job) Login() string {
	sum := sha256.Sum256(slices.Concat(j.Reader.Login, j.Writer.Login))
	return hex.EncodeToString(sum[:8])
}

// ValueSettings spells the settings that can change a value on its way, and that [Job.Key] leaves out. The
// names are for messages. Runs store hashes of the spellings, so a new setting needs a new name.
func (j *Job) ValueSettings() map[string]string {
	formats := j.Casts.Formats
	settings := map[string]string{
		"dialect":                 string(j.Dialect),
		"time zone":               "",
		"encoding of binary data": fmt.Sprint(j.Casts.Charset),
		"treatment of empty text": fmt.Sprint(j.Casts.KeepEmpty),
	}
	if j.Casts.Zone != nil {
		settings["time zone"] = j.Casts.Zone.String()
	}
	for _, format := range append([]*record.TimeFormat{formats.Date, formats.Time, formats.DateTime}, formats.Extra...) {
		settings["formats of times"] += format.Quoted()
	}
	maps.Copy(settings, j.Reader.Settings)
	maps.Copy(settings, j.Writer.Settings)
	return settings
}

// SpellTotals gives the control totals as a run stores them, since it can be resumed only with the same.
func (j *Job) SpellTotals() string {
	var parts []string
	for _, total := range j.Totals {
		parts = append(parts, fmt.Sprintf("%q=%s(%q)", total.Name.Text, total.Kind, total.Column.Text))
	}
	return strings.Join(parts, " ")
}
