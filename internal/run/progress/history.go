package progress

import (
	"cmp"
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A history is the attempts of a run. The totals of those that are running are the
// coordinator's, and are passed in.
type history struct {
	// running is by split.
	running map[int]report.Attempt
	// ended is in the order of ending. The ledger has the first stored of them.
	ended  []report.Attempt
	stored int
}

func (h *history) start(tag accumulator.Tag, label string) {
	if h.running == nil {
		h.running = map[int]report.Attempt{}
	}
	h.running[tag.Split] = report.Attempt{
		Split:     tag.Split,
		Attempt:   tag.Attempt,
		Label:     label,
		State:     report.Running,
		StartedAt: Now(),
	}
}

func (h *history) end(split int, state report.State, message string, totals report.Totals) {
	a := h.running[split]
	a.State, a.Error, a.EndedAt, a.Totals = state, message, Now(), totals
	h.ended = append(h.ended, a)
	delete(h.running, split)
}

func (h *history) all(live func(split int) report.Totals) []report.Attempt {
	attempts := h.since(0, live)
	slices.SortFunc(attempts, func(a, b report.Attempt) int { return cmp.Or(a.Split-b.Split, a.Attempt-b.Attempt) })
	return attempts
}

func (h *history) unsaved(live func(split int) report.Totals) []report.Attempt {
	return h.since(h.stored, live)
}

func (h *history) since(first int, live func(split int) report.Totals) []report.Attempt {
	attempts := slices.Clone(h.ended[first:])
	for split, a := range h.running {
		a.Totals = live(split)
		attempts = append(attempts, a)
	}
	return attempts
}

// saved notes that the ledger has the result of the last call of unsaved.
func (h *history) saved(attempts []report.Attempt) {
	for i := range attempts {
		if attempts[i].State != report.Running {
			h.stored++
		}
	}
}
