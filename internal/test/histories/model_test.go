package histories

import (
	"slices"
	"strings"
	"time"
)

const (
	verified = "VERIFIED"
	balanced = "BALANCED"
	mismatch = "MISMATCH"
	failed   = "FAILED"

	exitQuestion = 2
)

var exitCodes = map[string]int{verified: 0, balanced: 0, failed: 1, mismatch: 3}

// A model is what the test knows of a job's runs, from what it saw at the two ends.
type model struct {
	job  *job
	runs []*run
	// positions and nights are an incremental job's: how far it has read, and the bounds of each night that succeeded.
	positions map[string]bounds
	nights    map[slot]window
	// copied has the rows that any night has copied at a value where a night ended.
	copied map[tie][]row
	// unrecorded has the nights of commands that were killed before the ledger had their runs.
	unrecorded []int
}

// A slot is a sync and a night.
type slot struct {
	sync  string
	night int
}

func newModel(j *job) model {
	return model{job: j, positions: map[string]bounds{}, nights: map[slot]window{}, copied: map[tie][]row{}}
}

// A run is one execution of the job, in one process or several.
type run struct {
	slot
	// number owns its rows in the target.
	number int
	// last is what waybill last said of it.
	last document
	// replaces has the runs whose rows it must not add to.
	replaces []*run
	// waived is set once the user has said, by --fresh, that its rows may be copied again.
	waived bool
	// insisted is set once the user has said, by --resume, that it is to go on whatever has changed.
	insisted bool
	// cleanup is the job's when the run began.
	cleanup cleanup
	// planned is set once its preSql is done. job is as it was then.
	planned bool
	job     job
	window  window
	// publishing is set if its last process was killed while it published files.
	publishing bool
	// told is set once a command has printed that it finished, and replaced once another run has taken its place.
	told, replaced bool

	// readings have the source as each of its processes found it.
	readings []reading
	// wrote has the rows that it inserted, and taken those of others that had their keys.
	wrote, taken []row
	// left is the target as its last process left it. disturbed is set if one found it otherwise.
	left      []heldRow
	disturbed bool
}

// A reading is the source during one process of a run.
type reading struct {
	rows []row
	// wrote is set if the process added rows to a table.
	wrote bool
}

func (r *run) finished() bool { return r.last.State == "FINISHED" }

func (r *run) succeeded() bool { return r.last.Verdict == verified || r.last.Verdict == balanced }

// versions returns every row that the source had during the run.
func (r *run) versions() (rows []row) {
	for _, reading := range r.readings {
		rows = union(rows, reading.rows)
	}
	return rows
}

// sourceDiffers reports whether the source was at any time in the run other than these rows.
func (r *run) sourceDiffers(from []row) bool {
	return slices.ContainsFunc(r.readings, func(other reading) bool { return !same(other.rows, from) })
}

// intact returns those of its very rows that are still as it wrote them.
func (r *run) intact(target []heldRow) []row { return common(r.wrote, ownedBy(r.number, target)) }

// lost returns those of its rows that the target has nothing equal to.
func (r *run) lost(target []heldRow) []row { return without(r.wrote, valuesOf(target)) }

// hasTrace reports whether the target has anything that might be taken for one of its rows.
func (r *run) hasTrace(target []heldRow) bool {
	return slices.ContainsFunc(target, func(held heldRow) bool { return hasID(r.wrote, held.id) })
}

func (m *model) find(id string) *run {
	for _, r := range m.runs {
		if r.last.RunID == id {
			return r
		}
	}
	return nil
}

// isNews reports whether a run has been begun or taken up since the model last heard of it.
func (m *model) isNews(d *document) bool {
	r := m.find(d.RunID)
	if r == nil {
		return d.Kind == "copy" && (d.State == "RUNNING" || d.State == "FINISHED" || d.Ending > 0)
	}
	return d.Resumes > r.last.Resumes
}

func (m *model) hasUnfinished() bool {
	return slices.ContainsFunc(m.runs, func(r *run) bool { return !r.told && !r.replaced })
}

// earlier returns the runs whose rows a command must not copy again.
func (m *model) earlier(s slot) []*run {
	return filter(m.runs, func(r *run) bool {
		switch {
		case r.replaced:
			return false
		case r.sync != s.sync: // the job file was renamed
			return !r.finished() && (r.night == s.night || m.job.incremental)
		case m.job.incremental && !r.succeeded(): // the position has not moved past its rows
			return true
		}
		return r.night == s.night && (m.job.scheduled || !r.told)
	})
}

// owesAnotherNight reports whether a command may finish another night's run before it makes its own.
func (m *model) owesAnotherNight(s slot) bool {
	nights := slices.Clone(m.unrecorded)
	for _, r := range m.earlier(s) {
		if !r.finished() {
			nights = append(nights, r.night)
		}
	}
	return m.job.incremental && slices.ContainsFunc(nights, func(night int) bool { return night != s.night })
}

func (m *model) begin(e *event) *run {
	r := &run{slot: e.slot, number: len(m.runs) + 1, cleanup: m.job.cleanup}
	if at, err := time.Parse(time.RFC3339, e.document.ScheduleTime); err == nil {
		r.night = at.Day() // which is not the command's if it was owed
	}
	r.replaces = m.earlier(r.slot)
	m.unrecorded = nil
	for _, old := range m.runs {
		if old.finished() && old.sync == e.sync && m.job.incremental {
			old.told = true // as runs that share a position follow one another
		}
	}
	m.runs = append(m.runs, r)
	return r
}

// advance notes what a process did for a run.
func (m *model) advance(r *run, e *event) {
	r.last = *e.document
	r.told = r.finished() && e.killedAt == ""
	r.disturbed = r.disturbed || r.planned && !same(valuesOf(r.left), valuesOf(e.before))
	r.left = e.after
	r.publishing = strings.HasPrefix(e.killedAt, "publish.")

	editedPreSQL := r.cleanup != m.job.cleanup && strings.Contains(r.last.Error, "have been edited since")
	if !r.planned && !editedPreSQL && !slices.Contains([]string{"begun", "preSql.during", "preSql.after"}, e.killedAt) {
		m.plan(r, e)
	}
	if !r.planned {
		return
	}
	added := ownedBy(unclaimed, e.after)
	if m.job.upserts {
		added = without(valuesOf(e.after), valuesOf(e.before))
	} else if m.job.targetKey {
		others := filter(e.after, func(held heldRow) bool { return held.owner != unclaimed && held.owner != r.number })
		r.taken = union(r.taken, valuesOf(others))
	}
	r.wrote = append(r.wrote, added...)
	r.readings = append(r.readings, reading{rows: e.source, wrote: len(added) > 0 && m.job.to != files})
}

func (m *model) plan(r *run, e *event) {
	r.planned = true
	r.job = *m.job
	if m.job.incremental {
		r.window = m.windowOf(r, e.source)
	}
	for _, old := range r.replaces {
		old.replaced = true
	}
}
