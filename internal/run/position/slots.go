package position

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/ledger"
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

func (t *Tracker) where() string { return t.Secrets.Scrub(t.Job.Reader.Where) }

// checkOtherCopies fails if a copy would append rows that one with another choice of tables has appended already.
// A sync of the user's own says that the two are meant to be apart.
func (t *Tracker) checkOtherCopies(ctx context.Context) error {
	if t.Job.Recipe.Copy == nil || t.Job.Increment() == nil || !t.Job.Effects().Appends() || t.Keys.Identity.Sync != t.Job.Name {
		return nil
	}
	positions, err := t.Ledger.Positions(ctx)
	latest := map[[2]string]ledger.Position{}
	for _, p := range positions {
		ends := [2]string{p.Source, p.Target}
		if p.Where != nil && *p.Where == t.where() && p.TaskID == t.Keys.Identity.TaskID && p.UpdatedAt.After(latest[ends].UpdatedAt) {
			latest[ends] = p
		}
	}
	for i, route := range t.pipe.Routes {
		p, found := latest[[2]string{t.Secrets.Scrub(route.Source.Name()), t.Secrets.Scrub(t.pipe.Targets[i].Name())}]
		if found && p.ID != t.Keys.Position && !t.pipe.Plan(i).Create {
			return config.Place{Path: "--incremental"}.Errorf("a copy with other flags has taken %s up to %s, so this one would add its "+
				"rows again; give the flags of that one, or --mode upsert, or have it forgotten with `waybill positions reset %s`",
				pipeline.ShortName(route.Source), p.Location, p.ID)
		}
	}
	return err
}
