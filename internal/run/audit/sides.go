package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/attempt"
	"github.com/waybill-sync/waybill/internal/verify/diff"
	"github.com/waybill-sync/waybill/internal/verify/digest"
)

// A sourceSide is the rows that a run would write to one target.
type sourceSide struct {
	run      string
	routes   []*attempt.Route
	casts    record.CastOptions
	channels int
	// held keeps any snapshot from one reading to the next.
	held bool
	// sought, if set, has the only rows that a scan needs to give.
	sought *sought
	// digests, if set, has the only buckets that a scan gives.
	digests *digest.Result

	mu sync.Mutex
	// seen adds up the rehearsals since the side was last planned.
	seen attempt.Rehearsal
}

// sought are the rows that have some values in some columns.
type sought struct {
	columns []int
	values  record.Rows
}

// release lets go of any snapshot, so that the next reading sees the rows as they then are.
func (s *sourceSide) release() {
	for i := 0; i < len(s.routes) && !s.held; i++ {
		_ = s.routes[i].Source.Close() // it has only been read
	}
}

func (s *sourceSide) parts(splitsOf func(*attempt.Route) ([]connector.Split, error)) ([]diff.Part, error) {
	s.seen = attempt.NewRehearsal(len(s.routes[0].Columns))
	parts := []diff.Part{}
	s.release()
	for _, route := range s.routes {
		splits, err := splitsOf(route)
		if err != nil || splits == nil {
			return nil, err
		}
		for _, split := range splits {
			tag := accumulator.Tag{Run: s.run, Split: len(parts), Attempt: 1}
			parts = append(parts, func(ctx context.Context, see func(record.Rows, string) error) error {
				rehearsal, err := attempt.Rehearse(ctx, s.casts, route, split, tag, func(rows record.Rows, dirty string) error {
					return see(withTimesRead(rows, route.Columns), dirty)
				})
				s.add(rehearsal)
				if err != nil {
					return fmt.Errorf("reading the source, %s: %w", split.Label, err)
				}
				return nil
			})
		}
	}
	return parts, nil
}

func (s *sourceSide) add(r attempt.Rehearsal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen.Add(r)
}

func (s *sourceSide) Scan(ctx context.Context) ([]diff.Part, error) {
	if s.sought != nil {
		if parts, err := s.Search(ctx, s.sought.columns, s.sought.values); parts != nil || err != nil {
			return parts, err
		}
	}
	return s.parts(func(route *attempt.Route) ([]connector.Split, error) {
		options := connector.PlanOptions{Channels: s.channels, FindKey: len(s.routes) < s.channels}
		splits, err := splitsToScan(ctx, route.Source, options, s.digests, digest.Source)
		return append([]connector.Split{}, splits...), err
	})
}

// Search casts the keys back to the source's types.
func (s *sourceSide) Search(_ context.Context, key []int, values record.Rows) ([]diff.Part, error) {
	return s.parts(func(route *attempt.Route) ([]connector.Split, error) {
		searcher, ok := route.Source.(connector.Searcher)
		if !ok || slices.Max(key) >= len(route.Source.Columns()) {
			return nil, nil
		}
		keys, casts := record.NewBatch(len(key)), make([]*record.Cast, len(key))
		for i, column := range key {
			casts[i] = record.NewConversion(route.Columns[column].Type, route.Source.Columns()[column].Type.Kind, s.casts)
		}
		for row := range values.Len() {
			for i, back := range casts {
				v, _, uncastable := back.Apply(values.Value(row, i))
				if uncastable != nil {
					v = record.Value{} // which cannot be searched for
				}
				keys.Append(v)
			}
		}
		return searcher.Search(key, keys.Rows(0, keys.Len())), nil
	})
}

// A targetSide is the rows that a target holds.
type targetSide struct {
	name     string
	contents connector.Source
	channels int
	// digests is as for a source.
	digests *digest.Result
}

func (t *targetSide) Scan(ctx context.Context) ([]diff.Part, error) {
	_ = t.contents.Close() // as for a source
	splits, err := splitsToScan(ctx, t.contents, connector.PlanOptions{Channels: t.channels, FindKey: true}, t.digests, digest.Target)
	return t.parts(splits), err
}

func (t *targetSide) Search(_ context.Context, key []int, values record.Rows) ([]diff.Part, error) {
	searcher, ok := t.contents.(connector.Searcher)
	_ = t.contents.Close()
	if !ok {
		return nil, nil
	}
	return t.parts(searcher.Search(key, values)), nil
}

func (t *targetSide) parts(splits []connector.Split) (parts []diff.Part) {
	for _, split := range splits {
		parts = append(parts, func(ctx context.Context, see func(record.Rows, string) error) error {
			out := connector.NewEmitter(connector.NewBlock(len(t.contents.Columns())), 0,
				func(block *connector.Block) (*connector.Block, error) {
					defer block.Reset()
					return block, see(withTimesRead(asHeld(block), t.contents.Columns()), "")
				})
			err := t.contents.Read(ctx, split, out)
			if err == nil {
				err = out.Flush()
			}
			if err != nil {
				return fmt.Errorf("reading the target, %s: %w", t.name, err)
			}
			return nil
		})
	}
	return parts
}

// asHeld puts words in place of what could not be read exactly, so that it equals nothing that is sent.
func asHeld(block *connector.Block) record.Rows {
	rows, flaws := block.Rows(0, block.Len()), block.Flaws
	if len(flaws) == 0 {
		return rows
	}
	return rewritten(rows, func(row int, values []record.Value) {
		for ; len(flaws) > 0 && flaws[0].Row == row; flaws = flaws[1:] {
			if flaw := flaws[0]; flaw.Column < 0 {
				values[0] = record.TextValue(fmt.Appendf(nil, "(a malformed row: %q)", flaw.Fields))
			} else if flaw.Err == nil {
				values[flaw.Column] = record.TextValue([]byte("(a zero date)"))
			}
		}
	})
}

// withTimesRead reads the times that another program spelled in its own way, as SQLite allows.
func withTimesRead(rows record.Rows, columns []record.Column) record.Rows {
	spelled := map[int]*record.Cast{}
	for column := range columns {
		kind := columns[column].Type.Kind
		for row := 0; kind.Temporal() && row < rows.Len(); row++ {
			if rows.Value(row, column).Kind == record.Text {
				spelled[column] = record.NewConversion(record.Type{}, kind, record.CastOptions{Zone: time.UTC})
				break
			}
		}
	}
	if len(spelled) == 0 {
		return rows
	}
	return rewritten(rows, func(_ int, values []record.Value) {
		for column, cast := range spelled {
			if v, altered, err := cast.Apply(values[column]); err == nil && !altered && v.Kind != record.Null {
				values[column] = v
			}
		}
	})
}

func rewritten(rows record.Rows, edit func(row int, values []record.Value)) record.Rows {
	edited, values := record.NewBatch(rows.Width()), make([]record.Value, rows.Width())
	for row := range rows.Len() {
		for column := range values {
			values[column] = rows.Value(row, column)
		}
		edit(row, values)
		for _, v := range values {
			edited.Append(v)
		}
	}
	return edited.Rows(0, edited.Len())
}
