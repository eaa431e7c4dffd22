package verify

import (
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify/diff"
)

// A Repairer makes a table like its source, a transaction at a time.
type Repairer struct {
	Target  connector.Target
	Columns []record.Column
	Slice   connector.Slice
	// OneByOne is set if the target cannot roll back.
	OneByOne bool
	// Done is told of each transaction, and of each row that is given up.
	Done func(context.Context, *Repaired) error
}

// Repaired counts rows.
type Repaired struct {
	Written, Deleted int64
	Refused          []report.DirtyRow
	// Kept, if set, is why an extra row was not deleted.
	Kept error
}

// Repair repairs the differences of one kind.
func (m *Repairer) Repair(ctx context.Context, result *diff.Result, kind diff.Kind) error {
	const mostRows, mostBytes = 2000, 8 << 20
	var batch []*diff.Difference
	var size int
	err := result.EachOf(ctx, []diff.Kind{kind}, func(d *diff.Difference) error {
		if d.Unfit != "" {
			return m.giveUp(ctx, d, &connector.RowError{Cause: record.CauseConversion, Err: errors.New(d.Unfit)})
		}
		for _, row := range [][]record.Value{d.Source, d.Target} {
			for _, v := range row {
				size += len(v.B)
			}
		}
		batch = append(batch, d)
		if len(batch) < mostRows && size < mostBytes {
			return nil
		}
		defer func() { batch, size = nil, 0 }()
		return m.bisect(ctx, batch)
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return m.bisect(ctx, batch)
}

// bisect halves a batch that is refused, until the rows at fault stand alone.
func (m *Repairer) bisect(ctx context.Context, batch []*diff.Difference) error {
	repaired, err := m.transact(ctx, batch)
	refusal, refused := errors.AsType[*connector.RowError](err)
	switch {
	case err == nil:
		return m.Done(ctx, repaired)
	case len(batch) == 1 && refused:
		return m.giveUp(ctx, batch[0], refusal)
	case len(batch) == 1 || !refused && !errors.Is(err, connector.ErrWriteFewer):
		return err
	}
	if err := m.bisect(ctx, batch[:len(batch)/2]); err != nil {
		return err
	}
	return m.bisect(ctx, batch[len(batch)/2:])
}

func (m *Repairer) transact(ctx context.Context, batch []*diff.Difference) (*Repaired, error) {
	if m.OneByOne && len(batch) > 1 {
		return nil, connector.ErrWriteFewer
	}
	chunk, err := m.Target.Begin(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer chunk.Rollback(context.WithoutCancel(ctx))
	editor, _ := chunk.(connector.Editor)
	repaired, rows := new(Repaired), record.NewBatch(len(m.Columns))
	for _, d := range batch {
		switch held := (connector.StoredRow{Slice: m.Slice, Values: d.Target, Copies: d.Copies}); d.Kind {
		case diff.Extra:
			repaired.Deleted, err = repaired.Deleted+1, editor.Delete(ctx, held)
		case diff.Changed:
			repaired.Written, err = repaired.Written+1, editor.Update(ctx, held, d.Columns, d.Source)
		case diff.Missing:
			repaired.Written++
			for _, v := range d.Source {
				rows.Append(v)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if rows.Len() > 0 {
		switch outcome, err := chunk.Write(ctx, rows.Rows(0, rows.Len())); {
		case err != nil:
			return nil, err
		case len(outcome.Refused) > 0:
			return nil, &outcome.Refused[0]
		}
	}
	return repaired, chunk.Commit(context.WithoutCancel(ctx), nil)
}

func (m *Repairer) giveUp(ctx context.Context, d *diff.Difference, refusal *connector.RowError) error {
	if d.Kind == diff.Extra { // which as a dirty row would be loaded again
		return m.Done(ctx, &Repaired{Kept: refusal})
	}
	row := report.DirtyRow{
		Position: fmt.Sprint("the ", d.Kind, " row"),
		Column:   refusal.Column,
		Category: string(refusal.Cause),
		Reason:   refusal.Error(),
	}
	for _, v := range d.Source {
		row.Values = append(row.Values, nil)
		if v.Kind != record.Null {
			row.Values[len(row.Values)-1] = new(v.String())
		}
	}
	return m.Done(ctx, &Repaired{Refused: []report.DirtyRow{row}})
}
