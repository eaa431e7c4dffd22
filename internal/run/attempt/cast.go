package attempt

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

// newCasts returns those of the values as the source gives them, and of any that transformers set.
func (l *Route) newCasts(options record.CastOptions) (casts, recasts []*record.Cast) {
	columns := l.Source.Columns()
	if l.Transformers != nil {
		columns = l.Transformers.Columns
	}
	for i, from := range columns {
		casts = append(casts, record.NewCast(from.Type, l.Columns[i], options))
		if l.Transformers != nil {
			anyKind := record.Type{Kind: from.Type.Kind, Zone: from.Type.Zone, Format: from.Type.Format, Elem: from.Type.Elem}
			recasts = append(recasts, record.NewCast(anyKind, l.Columns[i], options))
		}
	}
	return casts, recasts
}

// An input is a row that is ready to be cast.
type input struct {
	block *connector.Block
	row   int
	flaws []connector.Flaw
	// transformed, if not nil, has the values in place of the block.
	transformed *transform.Row
}

func (in *input) value(column int) record.Value {
	if in.transformed == nil {
		return in.block.Value(in.row, column)
	}
	v, _ := in.transformed.Value(column)
	return v
}

// castRow adds a row to the chunk, or returns why it is dirty.
func (a *attempt) castRow(in *input) *connector.RowError {
	c := a.chunk
	index, alterations := len(c.positions), len(c.altered)
	if column, err := a.castValues(in); err != nil {
		c.rows.Truncate(index)
		c.altered = c.altered[:alterations]
		return a.conversionError(column, err)
	}
	c.positions = append(c.positions, in.block.Positions[in.row])
	if a.hasher != nil {
		c.hashes = a.hasher.AppendHashes(c.hashes, c.rows.Rows(index, index+1))
	}
	a.noteTotalled(in, index)
	return nil
}

// noteTotalled keeps what the control totals take of a row of the chunk.
func (a *attempt) noteTotalled(in *input, index int) {
	for i := range a.route.Totals {
		total := &a.route.Totals[i]
		v := a.chunk.rows.Value(index, total.Column)
		if total.Uncast && v.Kind != record.Null {
			v = in.value(total.Column)
		}
		a.chunk.totalled.Append(v)
	}
}

func (a *attempt) conversionError(column int, err error) *connector.RowError {
	refusal := &connector.RowError{Cause: record.CauseConversion, Err: err}
	if errors.Is(err, record.ErrNull) {
		refusal.Cause = record.CauseNull
	}
	if column >= 0 {
		refusal.Column = a.route.Columns[column].Name
	}
	return refusal
}

// castValues returns the first column that makes the row dirty, and why.
func (a *attempt) castValues(in *input) (column int, err error) {
	c, flaws := a.chunk, in.flaws
	if len(flaws) > 0 && flaws[0].Doubt != nil {
		if a.Strict {
			return -1, fmt.Errorf("%w, and --strict allows no alteration", flaws[0].Doubt)
		}
		c.altered = append(c.altered,
			alteration{row: int32(len(c.positions)), column: int32(in.block.Width() - 1), certain: true})
		flaws = flaws[1:]
	}
	for column, cast := range a.casts {
		var v record.Value
		var rewritten bool
		if in.transformed == nil {
			v = in.block.Value(in.row, column)
		} else {
			v, rewritten = in.transformed.Value(column)
		}
		if rewritten {
			// The server spells such a value in its own way, unless it came from its like.
			cast, rewritten = a.recasts[column], a.route.Columns[column].Type.Has(record.Rewritten)
		}
		out, altered, err := cast.Apply(v)
		alteredBySource := len(flaws) > 0 && flaws[0].Column == column
		if alteredBySource {
			flaws = flaws[1:]
		}
		switch unforeseen := cast.Unforeseen() || rewritten; {
		case err != nil && alteredBySource && v.Kind == record.Null:
			return column, fmt.Errorf("a zero date is read as %w", err)
		case err != nil:
			return column, err
		case (altered || alteredBySource) && a.Strict:
			return column, strictError(v, out, alteredBySource)
		case altered || alteredBySource || unforeseen:
			c.altered = append(c.altered,
				alteration{int32(len(c.positions)), int32(column), altered || alteredBySource, unforeseen})
		}
		c.rows.Append(out)
	}
	if c.rows.TooLarge(len(c.positions)) {
		return -1, record.ErrTooLarge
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
