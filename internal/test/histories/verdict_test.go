package histories

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// checkRun judges a process that began or resumed a run, however it ended.
func (m *model) checkRun(r *run, e *event) error {
	mayClean := !r.planned || m.job.to == files
	m.advance(r, e)
	if !r.planned {
		return m.checkOnlyCleaned(e)
	}
	err := cmp.Or(checkExit(e), m.checkRemoved(e, mayClean), m.checkWritten(r), m.checkNotDoubled(r, e))
	if err != nil || r.last.Verdict == "" {
		return err
	}
	if m.job.incremental && r.succeeded() {
		m.settleTies(r)
		defer m.movePosition(r, m.readBy(r))
	}
	switch r.last.Verdict {
	case failed:
		return m.checkFailed(r, e)
	case mismatch:
		return m.checkMismatch(r, e)
	case balanced:
		return cmp.Or(m.checkSucceeded(r, e), m.checkBalanced(r, e))
	}
	return cmp.Or(m.checkSucceeded(r, e), m.checkVerified(r))
}

// readBy returns the selection of the last reading that fits what a run wrote, or else of the very last.
func (m *model) readBy(r *run) []row {
	for _, reading := range slices.Backward(r.readings) {
		for _, selected := range m.selections(r, reading.rows) {
			if m.checkComplete(r, selected) == nil {
				return selected
			}
		}
	}
	return m.selection(r, r.readings[len(r.readings)-1].rows)
}

// arriving returns source rows as a run should write them.
func (r *run) arriving(rows []row) []row {
	written := make([]row, len(rows))
	for i, source := range rows {
		written[i] = r.job.arriving(source, r.job.format)
	}
	return written
}

// checkWritten checks that each row is one that the source had, in the one format that the run began with.
func (m *model) checkWritten(r *run) error {
	versions := r.arriving(r.versions())
	for _, written := range r.wrote {
		if !slices.Contains(versions, written) {
			return fmt.Errorf("it wrote %v, which the source did not have, or which is in another format", written)
		}
	}
	return nil
}

// checkNotDoubled checks a run against the rows of other runs.
func (m *model) checkNotDoubled(r *run, e *event) error {
	if m.job.upserts || m.job.to == files && !r.succeeded() {
		return nil
	}
	if r.job.cleanup == overwrites && m.job.cleanup != overwrites {
		return nil // the user has since said to keep the old files
	}
	for _, old := range r.replaces {
		if left := old.intact(e.after); left != nil && !old.waived {
			return fmt.Errorf("it copies again, and the target still has %v from run %d", left, old.number)
		}
	}
	if !r.succeeded() || r.job.cleanup != m.job.cleanup || r.night != e.night {
		return nil
	}
	for _, held := range e.after {
		isOthers := held.owner > 0 && held.owner != r.number
		if isOthers && m.job.cleans(held, r.night) && hasID(ownedBy(unclaimed, e.after), held.id) {
			return fmt.Errorf("the job cleans up, and yet it adds a row to run %d's %v", held.owner, held.row)
		}
	}
	return nil
}

// mayBeDirty reports whether the target would have refused a row at some time during the run.
func (m *model) mayBeDirty(r *run, source row) bool {
	if m.job.to == files {
		return false
	}
	wasNull := slices.ContainsFunc(r.versions(), func(v row) bool { return v.id == source.id && v.amount == null })
	return wasNull || hasID(r.taken, source.id)
}

func (m *model) checkFailed(r *run, e *event) error {
	if r.sourceDiffers(e.source) && (!m.job.readsByKey() || hasMoved(r)) {
		return nil // it may find only on its way that it cannot go on
	}
	dirty, read := m.mostDirty(r, func(row) bool { return true })
	if m.job.fails(dirty, read) {
		return nil
	}
	for table := range m.job.targetTables { // one target whose every row is dirty is enough
		if m.job.targetTables > 1 && m.job.fails(m.mostDirty(r, func(source row) bool { return source.table == table })) {
			return nil
		}
	}
	return fmt.Errorf("it fails, with at most %d dirty rows", dirty)
}

// mostDirty returns how many of some rows a run may have found dirty, and the fewest of them that it may have read.
func (m *model) mostDirty(r *run, among func(row) bool) (dirty, read int) {
	var everSelected []row
	read = math.MaxInt
	for _, reading := range r.readings {
		selected := filter(m.selection(r, reading.rows), among)
		everSelected = union(everSelected, selected)
		read = min(read, len(selected))
	}
	return len(filter(everSelected, func(source row) bool { return m.mayBeDirty(r, source) })), read
}

// hasMoved reports whether a row has gone from one split or bound to another during a run.
func hasMoved(r *run) bool {
	versions := r.versions()
	return slices.ContainsFunc(versions, func(a row) bool {
		return slices.ContainsFunc(versions, func(b row) bool { return a.id == b.id && (a.lane != b.lane || a.seq != b.seq) })
	})
}

func (m *model) checkMismatch(r *run, e *event) error {
	held := slices.Concat(ownedBy(r.number, e.after), ownedBy(unclaimed, e.after))
	if !r.disturbed || !m.job.upserts && without(r.wrote, held) == nil {
		return errors.New("it is a MISMATCH, and the target has every row as it was sent")
	}
	return nil
}

// checkSucceeded checks what VERIFIED and BALANCED both say.
func (m *model) checkSucceeded(r *run, e *event) error {
	d := r.last
	switch {
	case d.NumReads != d.NumWrites+d.NumErrors || d.NumFiltered != 0:
		return errors.New("its counts do not balance")
	case m.job.fails(d.NumErrors, d.NumReads) && r.job.fails(d.NumErrors, d.NumReads):
		return fmt.Errorf("it is %s with %d dirty rows of %d", d.Verdict, d.NumErrors, d.NumReads)
	case m.job.from == files && r.sourceDiffers(e.source) && !r.insisted:
		return fmt.Errorf("it is %s, and the source file has changed", d.Verdict)
	case r.window.repeated && d.NumReads < r.window.rows && d.Warnings == nil:
		return fmt.Errorf("the night had %d rows and now has %d, without a warning", r.window.rows, d.NumReads)
	case m.job.upserts:
		r.wrote = m.upserted(r, e)
	case d.NumWrites != len(r.wrote):
		return fmt.Errorf("it counts %d rows as written, and wrote %d", d.NumWrites, len(r.wrote))
	case r.lost(e.after) != nil:
		return fmt.Errorf("it is %s, and the target lacks %v", d.Verdict, r.lost(e.after))
	}
	return nil
}

// upserted returns the target's rows that are as the run may have written them.
func (m *model) upserted(r *run, e *event) []row {
	var selected []row
	for _, reading := range r.readings {
		selected = union(selected, m.selection(r, reading.rows))
	}
	return common(valuesOf(e.after), union(r.wrote, r.arriving(selected)))
}

// identity is the key of a row or, if the source has none, all of it.
func (m *model) identity(r row) row {
	if m.job.readsByKey() || m.job.upserts {
		return row{id: r.id}
	}
	return r
}

// unaccounted returns those of some source rows that a run neither wrote nor may have found dirty.
func (m *model) unaccounted(r *run, selected []row) []row {
	missing := withoutBy(r.arriving(selected), r.wrote, m.identity)
	return filter(missing, func(source row) bool { return !m.mayBeDirty(r, source) })
}

// checkVerified checks that the run's rows are the source's: now, or when the run had read them all.
func (m *model) checkVerified(r *run) (err error) {
	for _, reading := range slices.Backward(r.readings) {
		for _, selected := range m.selections(r, reading.rows) {
			wrong := m.checkComplete(r, selected)
			if wrong == nil {
				return nil
			}
			err = cmp.Or(err, wrong)
		}
		if reading.wrote {
			break
		}
	}
	return fmt.Errorf("it is VERIFIED, but %w", err)
}

func (m *model) checkComplete(r *run, selected []row) error {
	if missing := m.unaccounted(r, selected); missing != nil {
		return fmt.Errorf("it never copied %v", missing)
	}
	if extra := withoutBy(r.wrote, r.arriving(selected), m.identity); extra != nil && !m.job.upserts {
		return fmt.Errorf("%v is doubled or not the job's to copy", extra)
	}
	if r.last.NumReads != len(selected) {
		return fmt.Errorf("it counts %d rows as read, and the job selects %d", r.last.NumReads, len(selected))
	}
	return nil
}

// checkBalanced checks that something kept the run from being VERIFIED, and that it cost no other row.
func (m *model) checkBalanced(r *run, e *event) error {
	if !r.sourceDiffers(e.source) && (!r.disturbed || m.job.targetKey) {
		return errors.New("it is only BALANCED, and nothing stood in the way of a proof")
	}
	if r.last.Reason == "" {
		return errors.New("it is BALANCED, and gives no reason")
	}
	steady := m.selection(r, e.source)
	for _, reading := range r.readings {
		steady = common(steady, reading.rows)
	}
	if missing := m.unaccounted(r, steady); missing != nil {
		return fmt.Errorf("it never copied %v, which did not change", missing)
	}
	if doubled := without(r.wrote, r.arriving(r.versions())); doubled != nil {
		return fmt.Errorf("it doubled %v", doubled)
	}
	if twice := withoutBy(r.wrote, distinctIDs(r.wrote), m.identity); m.job.readsByKey() && twice != nil && !hasMoved(r) {
		return fmt.Errorf("it copied two versions of %v", twice)
	}
	return nil
}

func distinctIDs(rows []row) (distinct []row) {
	for _, r := range rows {
		if !hasID(distinct, r.id) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}
