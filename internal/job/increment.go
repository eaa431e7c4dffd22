package job

import (
	"slices"
	"strings"
	"time"
)

// An Increment has each run read only the rows whose value in a column is new.
type Increment struct {
	// Column is a name, or an index into the reader's columns.
	Column Phrase
	// Start, if set, outranks the position that the last run left.
	Start Phrase
	// HoldBack leaves the rows at the greatest value for a later run, and takes those at the start.
	HoldBack bool
	// Upserts is set if the job's writer does.
	Upserts bool
	// Poll, if not 0, has the job look for new rows this often, and never end.
	Poll time.Duration
	// Zone, if set, is the clock on which an epoch is read for a column without a zone.
	Zone *time.Location
}

func increment(n node, zone *time.Location) *Increment {
	const day = 86_400_000
	start := n.get("startLocation")
	i := &Increment{
		Column:   n.get("increColumn").phrase(),
		Start:    start.phrase(),
		HoldBack: n.get("useMaxFunc").boolean(false),
		Zone:     zone,
	}
	if strings.EqualFold(i.Start.Text, "null") {
		i.Start.Text = ""
	}
	if interval := n.get("pollingInterval"); n.get("polling").boolean(false) {
		i.Poll = time.Duration(interval.within(1, day, 5000)) * time.Millisecond
	}
	if i.Column.Text == "" {
		if i.Poll > 0 || i.HoldBack || i.Start.Text != "" {
			n.warn("startLocation, useMaxFunc and polling have no effect without increColumn")
		}
		return nil
	}
	starts := slices.Compact(strings.Split(strings.ReplaceAll(i.Start.Text, ", ", ","), ","))
	i.Start.Text = starts[0]
	if len(starts) > 1 {
		start.fail("has a location for each channel, and waybill does not split by remainder; give one for all")
	}
	return i
}

// Increment returns nil unless the job is incremental.
func (j *Job) Increment() *Increment {
	if reader, ok := j.Reader.(*DatabaseReader); ok {
		return reader.Increment
	}
	return nil
}

// Continued returns a polling job as its later runs see it: they go on from the last
// position, and add to what the first run prepared.
func (j *Job) Continued() *Job {
	later := *j
	if reader, ok := j.Reader.(*DatabaseReader); ok && reader.Increment != nil {
		r, i := *reader, *reader.Increment
		i.Start.Text, r.Increment, later.Reader = "", &i, &r
	}
	switch writer := j.Writer.(type) {
	case *DatabaseWriter:
		w := *writer
		w.PreSQL, later.Writer = nil, &w
	case *FileWriter:
		w := *writer
		if w.Mode == Overwrite { // one object, which later polls must not replace
			w.Naming = ByRunAndName
		}
		w.Mode, later.Writer = Append, &w
	}
	return &later
}
