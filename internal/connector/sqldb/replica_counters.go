package sqldb

import (
	"context"
	"fmt"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A SequenceKeeper is a Conn whose server has sequences that belong to no column, which an application draws on itself.
type SequenceKeeper interface {
	// FreeSequences lists those of a schema that have given out a number.
	FreeSequences(ctx context.Context, schema string) ([]FreeSequence, error)
	// AdvanceSequence has one go on past a value, unless it is there already. It reports whether there is such a sequence.
	AdvanceSequence(ctx context.Context, name schema.Name, last int64) (bool, error)
}

// A FreeSequence is one that belongs to no column.
type FreeSequence struct {
	Name string
	Last int64
}

// ParseFreeSequence reads a row of a name and a number.
func ParseFreeSequence(row []string) FreeSequence {
	last, _ := strconv.ParseInt(row[1], 10, 64) // the server has spelled it
	return FreeSequence{Name: row[0], Last: last}
}

func (r *replica) AdvanceCounters(ctx context.Context) (warnings []string, _ error) {
	var all []int
	var names []schema.Name
	for i, from := range r.sources {
		all, names = append(all, i), append(names, from.catalog.ID)
	}
	built, err := r.Build(ctx, make([]connector.TablePlan, len(all)), all, 1)
	if err != nil {
		return nil, err
	}
	var definitions []*schema.Table
	err = r.sources[0].db.with(ctx, func(conn Conn) (err error) {
		definitions, err = conn.Definitions(ctx, names)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, definition := range definitions {
		if err := r.advanceCountersOf(ctx, i, definition); err != nil {
			return nil, fmt.Errorf("moving a sequence of %s past its source's: %w", r.targets[i].name.Text, err)
		}
	}
	warnings, err = r.advanceFreeSequences(ctx)
	return append(built.Warnings, warnings...), err
}

func (r *replica) advanceCountersOf(ctx context.Context, table int, definition *schema.Table) error {
	t, written := r.targets[table], record.Names(r.columns[table])
	for i, origin := range r.sources[table].origins {
		place := t.namer.column(t.table.names(), written[i])
		if definition == nil || definition.Column(origin).Counter == nil || place < 0 {
			continue
		}
		last, err := strconv.ParseInt(definition.Column(origin).Counter.Last, 10, 64)
		if err != nil { // none has been given out
			continue
		}
		err = r.own.with(ctx, func(conn Conn) error {
			return conn.(Replicator).AdvanceCounter(ctx, t.table, t.table.Columns[place].Name, last)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// advanceFreeSequences looks for each under its own name, in the schema that the tables beside it went to.
func (r *replica) advanceFreeSequences(ctx context.Context) (warnings []string, _ error) {
	done := map[string]bool{}
	for i, from := range r.sources {
		origin := from.catalog.ID.Schema
		if done[origin] {
			continue
		}
		done[origin] = true
		sequences, err := from.db.freeSequences(ctx, origin)
		if err != nil {
			return nil, err
		}
		for _, s := range sequences {
			found, err := r.own.advanceSequence(ctx, schema.Name{Schema: r.targets[i].table.ID.Schema, Name: s.Name}, s.Last)
			if err != nil {
				return nil, fmt.Errorf("moving the sequence %s past its source's: %w", s.Name, err)
			}
			if !found {
				warnings = append(warnings, fmt.Sprintf("the target has no sequence %s; if the application needs it, "+
					"create it to go on after %d", s.Name, s.Last))
			}
		}
	}
	return warnings, nil
}

func (db *database) freeSequences(ctx context.Context, schema string) (sequences []FreeSequence, _ error) {
	err := db.with(ctx, func(conn Conn) (err error) {
		if keeper, ok := conn.(SequenceKeeper); ok {
			sequences, err = keeper.FreeSequences(ctx, schema)
		}
		return err
	})
	return sequences, err
}

func (db *database) advanceSequence(ctx context.Context, name schema.Name, last int64) (found bool, _ error) {
	err := db.with(ctx, func(conn Conn) (err error) {
		if keeper, ok := conn.(SequenceKeeper); ok {
			found, err = keeper.AdvanceSequence(ctx, name, last)
		}
		return err
	})
	return found, err
}
