package attempt

import (
	"cmp"
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

// A Rehearsal is what an attempt would have made of a split.
type Rehearsal struct {
	Read, Dirty int64
	// Unforeseen marks the columns that have a value whose stored form cannot be predicted.
	Unforeseen []bool
	// Altered counts, by column, the values that would not be stored exactly as the source has them.
	Altered []int64
}

// NewRehearsal returns one of no rows.
func NewRehearsal(columns int) Rehearsal {
	return Rehearsal{Unforeseen: make([]bool, columns), Altered: make([]int64, columns)}
}

// Add adds another rehearsal of the same columns.
func (r *Rehearsal) Add(other Rehearsal) {
	r.Read += other.Read
	r.Dirty += other.Dirty
	for i := range other.Altered {
		r.Unforeseen[i] = r.Unforeseen[i] || other.Unforeseen[i]
		r.Altered[i] += other.Altered[i]
	}
}

// Rehearse reads, transforms and casts a split as an attempt does, and shows the rows to see
// in place of writing them. A dirty row comes alone, with the reason, cast as far as it can be.
func Rehearse(ctx context.Context, casts record.CastOptions, route *Route, split connector.Split, tag accumulator.Tag,
	see func(rows record.Rows, dirty string) error) (Rehearsal, error) {
	a := &attempt{
		Settings: &Settings{Casts: casts},
		route:    route,
		split:    split,
		tag:      tag,
		counts:   counters.NewReporter(),
		chunk:    route.spareChunk(),
	}
	defer route.bufferPools.chunks.Put(a.chunk)
	a.casts, a.recasts = route.newCasts(casts)
	r := NewRehearsal(len(route.Columns))
	err := transform.Isolate(func() (err error) {
		a.chain, err = route.Transformers.Open(ctx, tag, &a.counts.Registry)
		if err != nil {
			return err
		}
		pack, p := a.newPacker(), route.spareParcel()
		out := connector.NewEmitter(p.Block, 0, func(block *connector.Block) (*connector.Block, error) {
			defer block.Reset()
			pack.fill(p)
			return block, cmp.Or(context.Cause(ctx), a.rehearse(p, &r, see))
		})
		if err := route.Source.Read(ctx, split, out); err != nil {
			return err
		}
		return out.Flush()
	})
	return r, cmp.Or(err, transform.Isolate(a.chain.Close))
}

func (a *attempt) rehearse(p *packet, r *Rehearsal, see func(record.Rows, string) error) error {
	c, flaws := a.chunk, p.Flaws
	defer c.reset()
	for row := 0; row < p.Len(); {
		in := input{block: p.Block, row: row}
		in.flaws, flaws = flawsOf(row, flaws)
		taken, err := a.takeSome(p, &in, p.Len())
		if err != nil {
			return fmt.Errorf("%s: %w", a.where(p.Positions[row]), err)
		}
		row += taken
	}
	r.Read, r.Dirty = r.Read+int64(p.Len()), r.Dirty+int64(len(c.dirty))
	for _, value := range c.altered {
		r.Unforeseen[value.column] = r.Unforeseen[value.column] || value.unforeseen
		if value.certain {
			r.Altered[value.column]++
		}
	}
	for i := range c.dirty {
		if err := see(a.salvage(&c.dirty[i]), c.dirty[i].Reason); err != nil {
			return err
		}
	}
	return see(c.rows.Rows(0, c.rows.Len()), "")
}

// salvage casts the values of a dirty row that fit, and leaves the others as text.
func (a *attempt) salvage(dirty *dirtyRow) record.Rows {
	row := record.NewBatch(len(a.route.Columns))
	for i, column := range a.route.Columns {
		var v record.Value
		if i < len(dirty.Values) && dirty.Values[i] != nil {
			v = record.TextValue([]byte(*dirty.Values[i]))
			text := record.Type{Kind: record.Text, Traits: record.Spelled}
			if cast, _, err := record.NewCast(text, column, a.Casts).Apply(v); err == nil {
				v = cast
			}
		}
		row.Append(v)
	}
	return row.Rows(0, 1)
}
