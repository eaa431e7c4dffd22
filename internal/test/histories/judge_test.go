package histories

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// judge says what kind of thing a command did, who owns the rows that it added, and what was wrong with it.
func (m *model) judge(e *event) (outcome string, owner int, wrong error) {
	for _, r := range m.earlier(e.slot) {
		r.waived = r.waived || e.has("--fresh")
		r.insisted = r.insisted || e.has("--resume")
	}
	switch {
	case e.repairs():
		earlier := m.earlier(e.slot)
		return "repair", earlier[len(earlier)-1].number, m.checkRepair(e)
	case e.exit == exitQuestion:
		return "question", stranger, cmp.Or(checkUntouched(e), m.checkQuestion(e))
	case e.document == nil && (e.killedAt != "" || e.paused):
		m.unrecorded = append(m.unrecorded, e.night)
		return "no run yet", stranger, m.checkOnlyCleaned(e)
	case e.document == nil:
		return "no result", stranger, fmt.Errorf("it exits %d with no run to show", e.exit)
	}

	r := m.find(e.document.RunID)
	switch {
	case r == nil:
		r = m.begin(e)
		outcome = "new run"
	case e.document.Resumes > r.last.Resumes || !r.finished() && e.document.Ending > r.last.Ending:
		outcome = "resumed run"
	case e.args == nil: // the rest of a command that was paused
		return "end of a command", stranger, cmp.Or(checkUntouched(e), checkExit(e), checkNothingOwed(r, e))
	default:
		wrong = cmp.Or(checkUntouched(e), checkExit(e), m.checkOldResult(r, e))
		r.told = r.finished()
		return "old result", stranger, wrong
	}
	return outcome + ", " + cmp.Or(e.document.Verdict, "killed"), r.number, cmp.Or(m.checkPublished(r, e), m.checkRun(r, e))
}

// checkPublished is for a run that first completes the publication of one that it replaces.
func (m *model) checkPublished(r *run, e *event) error {
	if m.job.to != files {
		return nil
	}
	for _, old := range r.replaces {
		published := without(ownedBy(old.number, e.after), ownedBy(old.number, e.before))
		old.wrote = append(old.wrote, published...)
		for _, added := range published {
			e.before = append(e.before, heldRow{added, old.number})
		}
		if err := m.checkWritten(old); err != nil {
			return err
		}
	}
	return nil
}

func checkUntouched(e *event) error {
	if !same(e.before, e.after) {
		return fmt.Errorf("no run copied anything, yet the target lost %v and gained %v",
			without(e.before, e.after), without(e.after, e.before))
	}
	return nil
}

func checkExit(e *event) error {
	if want, known := exitCodes[e.document.Verdict]; e.killedAt == "" && !e.paused && (!known || e.exit != want) {
		return fmt.Errorf("it exits %d with the verdict %q", e.exit, e.document.Verdict)
	}
	return nil
}

func checkNothingOwed(r *run, e *event) error {
	if r.succeeded() && r.night != e.night {
		return fmt.Errorf("it finished night %d, and made no run for night %d", r.night, e.night)
	}
	return nil
}

// checkOnlyCleaned is for a process that can have done no more than its preSql.
func (m *model) checkOnlyCleaned(e *event) error {
	if added := without(e.after, e.before); added != nil {
		return fmt.Errorf("no run has begun to copy, yet the target gained %v", added)
	}
	return m.checkRemoved(e, true)
}

func (m *model) checkRemoved(e *event, mayClean bool) error {
	for _, gone := range without(e.before, e.after) {
		overwritten := m.job.upserts && hasID(valuesOf(e.after), gone.id)
		if !overwritten && (!mayClean || !m.job.cleans(gone, e.night)) {
			return fmt.Errorf("it removed %v from the target", gone)
		}
	}
	return nil
}

// replacesRowsOf reports whether a new run would remove or overwrite all that is left of an earlier one.
func (m *model) replacesRowsOf(r *run, e *event) bool {
	if m.job.upserts {
		return true
	}
	if m.job.cleanup == noCleanup || m.job.cleanup == deletesNothing {
		return false
	}
	return !slices.ContainsFunc(e.before, func(held heldRow) bool {
		return hasID(r.wrote, held.id) && !m.job.cleans(held, e.night)
	})
}

func (m *model) checkOldResult(r *run, e *event) error {
	switch {
	case e.has("--fresh"):
		return errors.New("it prints an old result in spite of --fresh")
	case !r.finished() || !slices.Contains(m.earlier(e.slot), r):
		return errors.New("it passes off an old result as new")
	case !r.succeeded():
		return nil
	case r.lost(e.after) != nil:
		return fmt.Errorf("it prints an old %s, and the target lacks %v", r.last.Verdict, r.lost(e.after))
	case m.job.from == files && r.sourceDiffers(e.source):
		return fmt.Errorf("it prints an old %s, and the source file has changed", r.last.Verdict)
	case r.told && m.replacesRowsOf(r, e) && (r.wrote != nil || r.sourceDiffers(e.source) && !m.job.incremental):
		return errors.New("it prints an old result, though the job cleans up and so should read the source again")
	}
	return nil
}

func (m *model) checkQuestion(e *event) error {
	switch {
	case e.isAnswer && (e.has("--fresh") || e.has("--resume")):
		return errors.New("it refuses the command that it offered")
	case answersIn(e) == nil:
		return errors.New("it stops, and offers no command")
	}
	for _, r := range m.runs {
		renamed := r.sync != e.sync && !r.told && r.planned
		if renamed && strings.Contains(e.output, "--sync "+r.sync) {
			return nil
		}
	}
	if m.wouldRemoveOthers(e) {
		return nil
	}
	if !slices.ContainsFunc(m.earlier(e.slot), func(r *run) bool { return r.sync == e.sync && m.isInDoubt(r, e) }) {
		return errors.New("it stops needlessly")
	}
	return nil
}

// wouldRemoveOthers reports whether an incremental night comes after a later one, and would clean up rows that it will
// not read.
func (m *model) wouldRemoveOthers(e *event) bool {
	overtaken := slices.ContainsFunc(m.runs, func(r *run) bool { return r.sync == e.sync && r.night > e.night && r.succeeded() })
	if !m.job.incremental || !m.job.scheduled || !overtaken || m.job.cleanup == noCleanup {
		return false
	}
	if _, hasBounds := m.nights[e.slot]; !hasBounds {
		return true
	}
	return slices.ContainsFunc(e.before, func(held heldRow) bool {
		isOwn := held.owner > 0 && m.runs[held.owner-1].slot == e.slot && !m.job.upserts
		if isOwn && !m.job.targetKey { // only its values show whose it is
			isOwn = slices.Contains(m.runs[held.owner-1].wrote, held.row)
		}
		return !isOwn && m.job.cleans(held, e.night)
	})
}

// isInDoubt reports whether only the user can say what to do about an earlier run.
func (m *model) isInDoubt(r *run, e *event) bool {
	if m.job.upserts { // of whose rows the test sees only those that changed the target
		return !r.told && r.planned && (r.disturbed || !same(valuesOf(r.left), valuesOf(e.before)))
	}
	if r.publishing && m.job.cleanup != overwrites && m.job.from == files && r.sourceDiffers(e.source) {
		return true // its files would be published beside the new ones
	}
	damaged := len(r.intact(e.before)) < len(r.wrote)
	if !m.job.targetKey && m.job.to != files && damaged && ownedBy(stranger, e.before) != nil {
		return true // without a key, a stranger's rows may be the run's own, changed
	}
	if !r.hasTrace(e.before) {
		return false
	}
	if damaged && !r.told {
		return true
	}
	if m.replacesRowsOf(r, e) {
		return false
	}
	unresumable := r.sourceDiffers(e.source) && !m.job.readsByKey() || r.job.cleanup != m.job.cleanup
	startsOver := !m.job.scheduled && m.job.cleanup == truncates
	switch {
	case damaged, r.last.Verdict == mismatch, r.last.Verdict == failed, r.job.format != m.job.format:
		return true
	case r.finished():
		partlyCleaned := slices.ContainsFunc(r.wrote, func(w row) bool { return m.job.cleans(heldRow{w, r.number}, e.night) })
		return partlyCleaned || m.job.from == files && r.sourceDiffers(e.source)
	}
	return unresumable || startsOver
}

// checkRepair is for the diff --repair that a question offered.
func (m *model) checkRepair(e *event) error {
	var wanted []row
	for _, r := range e.source {
		wanted = append(wanted, m.job.arriving(r, m.job.format))
	}
	before := valuesOf(e.before)
	after := valuesOf(e.after)
	if doubled := without(after, union(before, wanted)); doubled != nil {
		return fmt.Errorf("the repair doubled or invented %v", doubled)
	}
	for _, gone := range without(before, after) {
		if !hasID(wanted, gone.id) || !hasID(after, gone.id) {
			return fmt.Errorf("the repair removed %v", gone)
		}
	}
	if e.exit == exitQuestion && !strings.Contains(e.output, "--target-where") || e.exit == exitCodes[failed] {
		return errors.New("the repair that it offered does not run")
	}
	if e.exit != 0 {
		return nil
	}
	for _, missing := range without(wanted, after) {
		position := min(m.positions[e.sync][0].seq, m.positions[e.sync][m.job.sourceTables-1].seq)
		if missing.amount != null && (!m.job.incremental || missing.seq < position) {
			return fmt.Errorf("the repair exits 0, and the target lacks %v", missing)
		}
	}
	return nil
}
