package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/record"
)

// A chunk is the rows of one transaction, kept until it commits.
type chunk struct {
	// rows have been cast. positions has the place of each in the source.
	rows      *record.Batch
	positions []int64
	altered   []alteration
	// dirty rows were read but could not be cast.
	dirty      []dirtyRow
	dirtyBytes int

	read   int
	cursor int64
	begun  time.Time
}

// An alteration is one value of the chunk that will not, or may not, be stored
// exactly as the source has it.
type alteration struct {
	row, column int32
	certain     bool
	// unforeseen is set if its stored form cannot be predicted.
	unforeseen bool
}

func (l *Leg) spareChunk() *chunk {
	if c, ok := l.spares.chunks.Get().(*chunk); ok {
		c.reset()
		return c
	}
	return &chunk{rows: record.NewBatch(len(l.Columns))}
}

func (c *chunk) reset() {
	c.rows.Truncate(0)
	*c = chunk{rows: c.rows, positions: c.positions[:0], altered: c.altered[:0]}
}

// take casts a block's rows into the chunk, settling it whenever it is full.
func (a *attempt) take(ctx context.Context, block *connector.Block) error {
	c, flaws, counted := a.chunk, block.Flaws, 0
	for row, position := range block.Positions {
		if c.read == 0 {
			c.begun = time.Now()
		}
		c.read, c.cursor = c.read+1, position
		own := 0
		for own < len(flaws) && flaws[own].Row == row {
			own++
		}
		clean := a.castRow(block, row, flaws[:own])
		flaws = flaws[own:]

		full := c.read == a.ChunkRows || c.rows.Size()+c.dirtyBytes >= a.ChunkBytes ||
			!clean && a.ErrorLimit.PassedBy(a.dirty+int64(len(c.dirty)))
		if full || row == block.Len()-1 {
			a.counts.Read(int64(row+1-counted), block.Rows(counted, row+1).DataBytes())
			counted = row + 1
		}
		if full {
			if err := a.settle(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// castRow adds a row to the chunk's rows or to its dirty ones, and says which.
func (a *attempt) castRow(block *connector.Block, row int, flaws []connector.Flaw) (clean bool) {
	c := a.chunk
	index, alterations := len(c.positions), len(c.altered)
	column, err := a.castValues(block, row, flaws)
	if err == nil {
		c.positions = append(c.positions, block.Positions[row])
		return true
	}
	c.rows.Truncate(index)
	c.altered = c.altered[:alterations]

	refusal := &connector.RowError{Cause: connector.CauseConversion, Err: err}
	if errors.Is(err, record.ErrNull) {
		refusal.Cause = connector.CauseNull
	}
	if column >= 0 {
		refusal.Column = a.leg.Columns[column].Name
	}
	dirty := a.newDirtyRow(block.Rows(row, row+1), block.Positions[row], refusal)
	if len(flaws) > 0 && flaws[0].Fields != nil {
		dirty.setFields(flaws[0].Fields)
	}
	const overhead = 256
	c.dirty, c.dirtyBytes = append(c.dirty, dirty), c.dirtyBytes+int(dirty.bytes)+overhead
	return false
}

// castValues returns the first column that makes the row dirty, and why.
func (a *attempt) castValues(block *connector.Block, row int, flaws []connector.Flaw) (column int, err error) {
	for _, flaw := range flaws {
		if flaw.Err != nil {
			return flaw.Column, flaw.Err
		}
	}
	c := a.chunk
	if len(flaws) > 0 && flaws[0].Doubt != nil {
		if a.Strict {
			return -1, fmt.Errorf("%w, and --strict allows no alteration", flaws[0].Doubt)
		}
		c.altered = append(c.altered, alteration{row: int32(len(c.positions)), column: int32(len(a.casts) - 1), certain: true})
		flaws = flaws[1:]
	}
	for column, cast := range a.casts {
		v := block.Value(row, column)
		out, altered, err := cast.Apply(v)
		alteredBySource := len(flaws) > 0 && flaws[0].Column == column
		if alteredBySource {
			flaws = flaws[1:]
		}
		switch {
		case err != nil && alteredBySource && v.Kind == record.Null:
			return column, fmt.Errorf("a zero date is read as %w", err)
		case err != nil:
			return column, err
		case (altered || alteredBySource) && a.Strict:
			return column, strictError(v, out, alteredBySource)
		case altered || alteredBySource || cast.Unforeseen():
			c.altered = append(c.altered, alteration{int32(len(c.positions)), int32(column), altered || alteredBySource, cast.Unforeseen()})
		}
		c.rows.Append(out)
	}
	return 0, nil
}

func strictError(from, to record.Value, bySource bool) error {
	spell := func(v record.Value) string { return cmp.Or(record.Excerpt(v), "NULL") }
	switch {
	case bySource:
		return fmt.Errorf("the value can only be read as %s, and --strict allows no alteration", spell(from))
	case from.Kind == record.Null:
		return errors.New("the target would replace NULL by a value of its own, and --strict allows no alteration")
	}
	return fmt.Errorf("%s would become %s, and --strict allows no alteration", spell(from), spell(to))
}
