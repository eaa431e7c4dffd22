package histories

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// dice make a history's choices.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// A cleanup is what a job removes from its target.
type cleanup string

const (
	noCleanup      cleanup = "none"
	deletesNothing cleanup = "deletes nothing"
	deletesNight   cleanup = "deletes the night"
	deletesAll     cleanup = "deletes all"
	truncates      cleanup = "truncates"
	overwrites     cleanup = "overwrites files"
)

// noLimit leaves errorLimit out of the job.
const noLimit = -1

// A timeFormat is a pattern, and madeAt as it spells it.
type timeFormat struct{ pattern, made string }

var (
	dashes  = timeFormat{"yyyy-MM-dd HH:mm:ss", madeAt}
	slashes = timeFormat{"yyyy/MM/dd HH:mm:ss", "2026/03/01 10:20:30"}
)

// A job is the shape of a history's two ends, and what its job file says now.
type job struct {
	from, to                   system
	sourceTables, targetTables int
	// repeats is set if the source may have a row twice.
	sourceKey, targetKey, textIDs, repeats, view bool

	dialect                         string
	scheduled, incremental, upserts bool
	// nightly selects the rows of the command's night, and skipsLane leaves out one lane.
	nightly, skipsLane bool
	splitPk            string
	postSQL            bool
	dirtyPercent       int

	// These are edited.
	name       string
	channels   int
	cleanup    cleanup
	errorLimit int
	format     timeFormat
}

func newJob(d dice) job {
	j := job{name: "orders", dialect: "datax", format: dashes, sourceTables: 1, targetTables: 1}
	j.from = pick(d, postgres, mysql, sqlite, files)
	j.to = pick(d, postgres, mysql, sqlite, files)
	j.scheduled = d.chance(70)
	j.channels = pick(d, 1, 1, 2, 3)
	j.textIDs = d.chance(25)
	j.repeats = d.chance(25)
	j.errorLimit = pick(d, noLimit, noLimit, 0, 1, 100)
	if d.chance(20) {
		j.sourceTables = 2
	}
	if j.from != files {
		j.chooseReader(d)
	}
	if j.to == files {
		j.cleanup = pick(d, j.cleanups()...)
	} else {
		j.chooseWriter(d)
	}
	return j
}

func (j *job) chooseReader(d dice) {
	j.sourceKey = !j.repeats
	j.view = d.chance(15)
	j.incremental = d.chance(40)
	j.nightly = j.scheduled && !j.incremental && d.chance(50)
	j.skipsLane = d.chance(20)
	j.splitPk = pick(d, "", "id", "lane", "lane")
}

func (j *job) chooseWriter(d dice) {
	j.targetKey = !j.repeats && d.chance(50)
	j.upserts = j.targetKey && d.chance(50)
	j.cleanup = pick(d, j.cleanups()...)
	j.postSQL = d.chance(20)
	j.dirtyPercent = pick(d, 0, 0, 0, 0, 0, 0, 20, 20, 30, 100)
	if j.from != files {
		j.targetTables = pick(d, 1, j.sourceTables)
	}
	if j.from != files && j.targetTables == 1 && d.chance(30) { // FlinkX writes only one table
		j.dialect = "flinkx"
	}
}

// cleanups are those that a user might give the job.
func (j *job) cleanups() []cleanup {
	switch {
	case j.to == files:
		return []cleanup{noCleanup, overwrites}
	case j.upserts:
		return []cleanup{noCleanup, noCleanup, deletesNothing}
	case j.scheduled && (j.nightly || j.incremental):
		return []cleanup{noCleanup, noCleanup, deletesNothing, deletesNight, deletesNight, deletesAll}
	}
	return []cleanup{noCleanup, noCleanup, deletesNothing, deletesAll, truncates}
}

// cleans reports whether a night's cleanup removes a row.
func (j *job) cleans(r heldRow, night int) bool {
	switch j.cleanup {
	case deletesNight:
		return r.night == night
	case overwrites:
		return r.owner != stranger // whose file has another name
	}
	return j.cleanup == deletesAll || j.cleanup == truncates
}

// readsByKey reports whether waybill can know the source's rows by their ids.
func (j *job) readsByKey() bool { return j.sourceKey && !j.view }

// arriving returns a source's row as the target should hold it.
func (j *job) arriving(r row, format timeFormat) row {
	r.table %= j.targetTables
	r.made = format.made
	return r
}

// fails reports whether so many dirty rows fail a run.
func (j *job) fails(dirty, read int) bool {
	switch {
	case j.errorLimit != noLimit:
		return dirty > j.errorLimit
	case j.dialect == "flinkx":
		return dirty > 0
	}
	return dirty > 0 && dirty >= read && !j.incremental
}

func (j *job) where(night int) string {
	var conditions []string
	if j.nightly {
		conditions = append(conditions, fmt.Sprint("night = ", night))
	}
	if j.skipsLane {
		conditions = append(conditions, "lane <> 2")
	}
	return strings.Join(conditions, " AND ")
}

func (j *job) preSQL(night int) string {
	switch j.cleanup {
	case deletesNothing:
		return "DELETE FROM @table WHERE night < 0"
	case deletesNight:
		return fmt.Sprint("DELETE FROM @table WHERE night = ", night)
	case deletesAll:
		return "DELETE FROM @table WHERE night > 0" // which does not show that it empties the table
	case truncates:
		if j.to == sqlite {
			return "DELETE FROM @table"
		}
		return "TRUNCATE TABLE @table"
	}
	return ""
}
