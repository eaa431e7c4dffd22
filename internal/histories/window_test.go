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
		return w
	}
	w := window{from: m.positions[r.sync]}
	for table := range w.to {
		seq := max(w.from[table].seq, greatestSeq(source, table))
		w.to[table] = bound{seq, rowsAt(source, table, seq)}
	}
	return w
}

// tieIdentity is what tells rows with one seq apart, as docs/incremental.md promises.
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
		late := withoutBy(rowsAt(rows, table, to.seq), to.ties, m.tieIdentity)
		rows = without(rows, late)
		atStart := rowsAt(rows, table, from.seq)
		unread := withoutBy(atStart, from.ties, m.tieIdentity)
		selected = slices.Concat(selected, without(rows, atStart), unread)
	}
	return selected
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
		copied := filter(late, func(tie row) bool { return slices.Contains(r.wrote, m.job.arriving(tie, r.job.format)) })
		to.ties = slices.Concat(to.ties, copied)
	}
}

func (m *model) movePosition(r *run) {
	if !r.window.repeated {
		m.positions[r.sync] = r.window.to
	}
	if m.job.scheduled {
		w := r.window
		w.rows = r.last.NumReads
		m.nights[r.slot] = w
	}
}
