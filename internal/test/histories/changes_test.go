package histories

import (
	"fmt"
	"os"
	"strconv"
)

func (h *history) change() {
	switch n := h.dice.IntN(100); {
	case n < 55:
		h.totals.add("changes to the source")
		h.changeSource()
	case n < 78:
		h.totals.add("changes to the target")
		h.changeTarget()
	default:
		h.totals.add("changes to the job")
		h.editJob()
	}
}

func (h *history) nextSerial() string {
	h.serial++
	return strconv.Itoa(h.serial)
}

func (h *history) newAmount() string {
	if h.dice.chance(h.job.dirtyPercent) {
		return null
	}
	return h.nextSerial()
}

func (h *history) newLane() string { return pick(h.dice, "1", "2", "3", "4", "5", "6", null) }

// newRow's id is new, and may sort anywhere among the others.
func (h *history) newRow(night int) row {
	h.serial++
	id := strconv.Itoa(1000*h.dice.IntN(9) + h.serial)
	if h.job.textIDs {
		id = pick(h.dice, "a", "B", "c") + id // whose order depends on the collation
	}
	table := h.dice.IntN(h.job.sourceTables)
	return row{table: table, id: id, lane: h.newLane(), seq: h.clock, night: night, amount: h.newAmount(), made: madeAt}
}

func (h *history) newRows(count int, nights ...int) (rows []row) {
	h.clock++
	for range count {
		if h.dice.chance(60) { // the others tie
			h.clock++
		}
		r := h.newRow(pick(h.dice, nights...))
		rows = append(rows, r)
		if h.job.repeats && h.dice.chance(25) {
			rows = append(rows, r)
		}
	}
	return rows
}

func (h *history) fillSource() {
	rows := h.newRows(3+h.dice.IntN(5), 1)
	if h.job.nightly {
		rows = append(rows, h.newRows(5, 2, 2, 3)...)
	}
	h.source.insert(rows...)
}

// comingNight is the one that new rows are dated.
func (h *history) comingNight() int {
	if h.job.nightly {
		return pick(h.dice, h.night, h.night, h.newestNight+1)
	}
	return h.newestNight + 1
}

func (h *history) changeSource() {
	rows := h.source.read("")
	if len(rows) == 0 || h.dice.chance(30) || h.job.incremental && h.dice.chance(25) {
		added := h.newRows(1+h.dice.IntN(4), h.comingNight())
		h.note("the source gains %v", added)
		h.source.insert(added...)
		return
	}
	r := pick(h.dice, rows...).row
	switch n := h.dice.IntN(100); {
	case h.job.incremental && h.dice.chance(35):
		h.addLateTie(r.table, rows)
	case n < 30:
		h.note("the source loses %v", r)
		h.source.remove(r)
	case n < 55:
		r.lane = h.newLane()
		h.note("a source row moves to another lane: %v", r)
		h.source.update(r)
	case n < 75:
		h.clock++
		r.seq = h.clock
		r.amount = h.newAmount()
		h.note("a source row changes, and so does its seq: %v", r)
		h.source.update(r)
	default:
		r.amount = h.nextSerial()
		h.note("a source row changes: %v", r)
		h.source.update(r)
	}
}

// addLateTie adds a row with a table's greatest seq.
func (h *history) addLateTie(table int, rows []heldRow) {
	late := h.newRow(h.comingNight())
	late.table = table
	late.seq = greatestSeq(valuesOf(rows), table)
	late.amount = h.nextSerial()
	h.note("the source gains the late tie %v", late)
	h.source.insert(late)
}

func (h *history) changeTarget() {
	rows := h.target.read("")
	if len(rows) == 0 || h.dice.chance(20) {
		h.addStranger()
		return
	}
	r := pick(h.dice, rows...).row
	switch n := h.dice.IntN(100); {
	case n < 40:
		h.note("the target loses every row with the id %s", r.id)
		h.target.remove(r)
	case n < 70:
		h.note("the target is emptied")
		h.target.clear()
	default:
		r.amount = h.nextSerial()
		h.note("every target row with its id becomes %v", r)
		h.target.update(r)
	}
}

func (h *history) addStranger() {
	const otherNight = 99
	r := h.job.arriving(h.newRow(otherNight), dashes)
	r.amount = h.nextSerial()
	h.note("someone else adds %v to the target", r)
	h.target.insert(r)
	h.target.claim(stranger)
}

func (h *history) editJob() {
	j := &h.job
	switch pick(h.dice, "channels", "format", "cleanup", "limit", "name") {
	case "channels":
		j.channels = j.channels%3 + 1
	case "format":
		j.format = map[timeFormat]timeFormat{dashes: slashes, slashes: dashes}[j.format]
	case "cleanup":
		j.cleanup = pick(h.dice, j.cleanups()...)
	case "limit":
		j.errorLimit = pick(h.dice, noLimit, 0, 100, 100)
	case "name":
		renamed := fmt.Sprint("orders", h.nextSerial())
		h.check(os.Rename(h.path(j.name+".json"), h.path(renamed+".json")))
		j.name = renamed
	}
	h.note("the job is edited: %s.json, %d channels, %s, cleanup %q, error limit %d",
		j.name, j.channels, j.format.pattern, j.cleanup, j.errorLimit)
}
