package histories

import "slices"

// A bound is a value of seq, with the rows at that value that have been read.
type bound struct {
	seq  int
	ties []row
}

// bounds have one for each source table. The zero value is before every row.
type bounds [2]bound

// A window is what an incremental run reads.
type window struct {
	from, to bounds
	// repeated is set if the night has succeeded before, with so many rows.
	repeated bool
	rows     int
	// taken has the rows at its start that the night has copied, and others those at its end that other nights have.
	taken, others [2][]row
}

func greatestSeq(rows []row, table int) (seq int) {
	for _, r := range rows {
		if r.table == table {
			seq = max(seq, r.seq)
		}
	}
	return seq
}

func rowsAt(rows []row, table, seq int) []row {
	return filter(rows, func(r row) bool { return r.table == table && r.seq == seq })
}

func (m *model) windowOf(r *run, source []row) window {
	if w, repeated := m.nights[r.slot]; repeated {
		w.repeated = true
		for table, to := range w.to {
			w.others[table] = withoutBy(m.copied[tie{r.sync, table, to.seq}], to.ties, m.tieIdentity)
			if m.job.upserts || m.job.cleanup == truncates || m.job.cleanup == overwrites {
				w.others[table] = nil
			}
		}
		return w
	}
	w := window{from: m.positions[r.sync]}
	for table := range w.to {
		seq := max(w.from[table].seq, greatestSeq(source, table))
		w.to[table] = bound{seq, rowsAt(source, table, seq)}
	}
	return w
}

// tieIdentity is what tells rows with one seq apart, as docs/guides/incremental.md promises.
func (m *model) tieIdentity(r row) row {
	if m.job.readsByKey() && !m.job.upserts {
		return row{id: r.id}
	}
	return r
}

// selection returns those of a source's rows that a run must read.
func (m *model) selection(r *run, source []row) []row {
	if !m.job.incremental {
		return source
	}
	var selected []row
	for table, to := range r.window.to {
		from := r.window.from[table]
		rows := filter(source, func(r row) bool { return r.table == table && r.seq >= from.seq && r.seq <= to.seq })
		if r.window.repeated {
			selected = append(selected, m.repeatedSelection(&r.window, table, rows)...)
			continue
		}
		late := withoutBy(rowsAt(rows, table, to.seq), to.ties, m.tieIdentity)
		rows = without(rows, late)
		atStart := rowsAt(rows, table, from.seq)
		unread := withoutBy(atStart, from.ties, m.tieIdentity)
		selected = slices.Concat(selected, without(rows, atStart), unread)
	}
	return selected
}

// selections returns what a run may have read of a source. The rows at the start of its window may be as an
// earlier process found them, since what comes there afterwards is behind the position.
func (m *model) selections(r *run, source []row) [][]row {
	all := [][]row{m.selection(r, source)}
	if !m.job.incremental {
		return all
	}
	atStart := func(rows []row) []row {
		return filter(rows, func(at row) bool { return at.seq == r.window.from[at.table].seq })
	}
	for _, earlier := range r.readings {
		all = append(all, m.selection(r, slices.Concat(without(source, atStart(source)), atStart(earlier.rows))))
	}
	return all
}

// repeatedSelection takes at each bound the night's own rows or, if one of those is missing, all but the other nights'.
func (m *model) repeatedSelection(w *window, table int, rows []row) []row {
	claimed := func(at, own, others []row) []row {
		unknown := withoutBy(at, own, m.tieIdentity)
		known := without(at, unknown)
		if len(known) == len(own) {
			return known
		}
		return slices.Concat(known, withoutBy(unknown, others, m.tieIdentity))
	}
	from, to := w.from[table], w.to[table]
	atStart, atEnd := rowsAt(rows, table, from.seq), rowsAt(rows, table, to.seq)
	if from.seq == to.seq {
		return claimed(atStart, w.taken[table], slices.Concat(from.ties, w.others[table]))
	}
	between := without(without(rows, atStart), atEnd)
	return slices.Concat(claimed(atStart, w.taken[table], from.ties), between, claimed(atEnd, to.ties, w.others[table]))
}

// settleTies adds to a run's upper bounds the rows that came there while it was down, if it copied them.
// It may as well leave them to the next night.
func (m *model) settleTies(r *run) {
	if r.window.repeated {
		return
	}
	for table := range r.window.to {
		to := &r.window.to[table]
		from := r.window.from[table]
		if from.seq == to.seq {
			to.ties = slices.Concat(to.ties, withoutBy(from.ties, to.ties, m.tieIdentity))
		}
		late := withoutBy(rowsAt(r.versions(), table, to.seq), to.ties, m.tieIdentity)
		copied := filter(late, func(tie row) bool {
			isVersion := m.tieIdentity(tie) != tie && hasID(to.ties, tie.id)
			return !isVersion && slices.Contains(r.wrote, m.job.arriving(tie, r.job.format))
		})
		to.ties = slices.Concat(to.ties, copied)
	}
	// Only the count of rows read shows whether it took a dirty one.
	source := r.readings[len(r.readings)-1].rows
	for table := range r.window.to {
		to := &r.window.to[table]
		for _, late := range withoutBy(rowsAt(source, table, to.seq), to.ties, m.tieIdentity) {
			isDirty := late.amount == null || hasID(r.taken, late.id)
			if isDirty && len(m.selection(r, source)) < r.last.NumReads {
				to.ties = slices.Concat(to.ties, []row{late})
			}
		}
	}
}

// A tie is one value of seq in one table of a sync.
type tie struct {
	sync       string
	table, seq int
}

// movePosition notes what a run that succeeded has read at its bounds. selected are the rows that it had to read.
func (m *model) movePosition(r *run, selected []row) {
	w := r.window
	position := m.positions[r.sync]
	for table := range w.to {
		from, to := w.from[table], &w.to[table]
		w.taken[table] = rowsAt(selected, table, from.seq)
		copiedAtStart := slices.Concat(from.ties, w.taken[table])
		switch {
		case w.repeated && from.seq == to.seq:
			to.ties = copiedAtStart
		case w.repeated:
			to.ties = rowsAt(selected, table, to.seq)
		default:
			m.copied[tie{r.sync, table, from.seq}] = copiedAtStart
			position[table] = *to
		}
		if position[table].seq == to.seq {
			position[table].ties = slices.Concat(position[table].ties, withoutBy(to.ties, position[table].ties, m.tieIdentity))
			m.copied[tie{r.sync, table, to.seq}] = position[table].ties
		}
	}
	m.positions[r.sync] = position
	if m.job.scheduled {
		if !w.repeated {
			w.rows = r.last.NumReads
		}
		m.nights[r.slot] = w
	}
}
