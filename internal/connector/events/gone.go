package events

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
)

// The log is read only for the tables and partitions that are there now. This file notices the ones that have gone.

// checkReplaced fails if another table has taken the name of one of PostgreSQL's.
func (s *source) checkReplaced(from *cursor) error {
	for _, name := range slices.Sorted(maps.Keys(from.Relations)) {
		if now, there := s.relations[name]; there && now.ID != from.Relations[name].ID {
			return fmt.Errorf("%w: %s has been replaced by another table of that name, so any changes to the old one "+
				"that are still in the log cannot be read", connector.ErrUnfollowable, name)
		}
	}
	return nil
}

func (s *source) warnOfPartitions(from *cursor) {
	for _, name := range slices.Sorted(maps.Keys(from.Relations)) {
		isGone := func(id string) bool { return !slices.Contains(s.relations[name].Partitions, id) }
		if slices.ContainsFunc(from.Relations[name].Partitions, isGone) {
			s.log.Warn(fmt.Sprintf("a partition of %s has been dropped or detached; no event shows that its rows are gone, "+
				"and any changes to them after %s give none either", name, s.spell(from.Log.File, from.Log.Offset)))
		}
	}
}

// warnOfPassing names the tables that came and went between two polls. Only a statement that defines a table costs
// this further reading of the log.
func (s *source) warnOfPassing(ctx context.Context, from, to connector.LogPosition) error {
	retired, err := s.changes.Retired(ctx, from, to)
	for _, name := range retired {
		table := connector.ListedTable{Schema: name.Schema, Name: name.Name}
		whole := name.Schema + "." + name.Name
		if s.opened[whole] == nil && s.patterns.match(table) {
			s.log.Warn(whole + " was made and then dropped or renamed between two polls, so the changes to its rows give no events")
		}
	}
	return err
}
