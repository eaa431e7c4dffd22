package position

import (
	"context"

	"github.com/waybill-sync/waybill/internal/run/pipeline"
)

// findSlots gives each of a choice of tables the number that it had in earlier runs, or else a new one.
func (t *Tracker) findSlots(ctx context.Context) error {
	if !t.Job.ChoosesTables() || t.Job.Increment() == nil {
		return nil
	}
	positions, err := t.Ledger.Positions(ctx)
	if err != nil {
		return err
	}
	known, next := map[string]int{}, 0
	for _, p := range positions {
		if p.ID == t.Keys.Position {
			known[p.Name] = p.Table
			next = max(next, p.Table+1)
		}
	}
	t.slots = nil
	for _, name := range t.pipe.TableNames() {
		slot, found := known[name]
		if !found {
			slot = next
			next++
		}
		t.slots = append(t.slots, slot)
	}
	return nil
}

func (t *Tracker) slot(table int) int {
	if t.slots == nil {
		return table
	}
	return t.slots[table]
}

// tableName is empty unless the job has a choice of tables.
func (t *Tracker) tableName(table int) string {
	if !t.Job.ChoosesTables() {
		return ""
	}
	return pipeline.ShortName(t.pipe.Routes[table].Source)
}
