package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/attempt"
)

// write applies some changes to a table, as many at a time as can be netted.
func (a *applier) write(ctx context.Context, r *route, changes []pendingChange) error {
	for len(changes) > 0 {
		together := slices.IndexFunc(changes, r.mustComeAlone)
		if together < 0 {
			together = len(changes)
		}
		together = max(together, 1)
		if err := a.writeNet(ctx, r, changes[:together]); err != nil {
			return err
		}
		changes = changes[together:]
	}
	return nil
}

// writeNet halves the changes if the target refuses what they come to. So it ends in the source's own order, in which
// each step was allowed, and only a change that is refused on its own is dirty.
func (a *applier) writeNet(ctx context.Context, r *route, changes []pendingChange) error {
	absent, err := a.tx.Apply(ctx, r.index, r.net(changes))
	reason, refused := errors.AsType[*connector.RowError](err)
	switch {
	case err == nil:
		r.tally.Written += int64(len(changes))
		r.tally.Absent += absent
		return nil
	case len(changes) == 1 && refused:
		c := changes[0]
		return a.refuse(r, &refusal{RowError: reason, kind: c.kind, offset: c.offset, row: r.rowAt(max(c.before, c.after))})
	case len(changes) == 1, !refused && !errors.Is(err, connector.ErrWriteFewer):
		return blame("target", fmt.Errorf("changing %s: %w", r.name, err))
	}
	half := len(changes) / 2
	if err := a.writeNet(ctx, r, changes[:half]); err != nil {
		return err
	}
	return a.writeNet(ctx, r, changes[half:])
}

// A refusal is a change that does not fit.
type refusal struct {
	*connector.RowError
	kind   connector.ChangeKind
	offset uint64
	row    record.Rows
}

// An unfitError is a refusal that the error limit does not allow.
type unfitError struct {
	offset  uint64
	summary string
}

func (e *unfitError) Error() string {
	return "a change does not fit, and nothing from its transaction on has been applied: " + e.summary +
		". Alter the target so that it fits and run the same command, or let it be a dirty row with a higher --error-limit"
}

var kindNames = map[connector.ChangeKind]string{connector.Insert: "insert", connector.Update: "update", connector.Delete: "delete"}

// mostDirty is how many dirty rows are kept in the ledger at a time.
const mostDirty = 1000

// refuse makes a change a dirty row, if the error limit allows that.
func (a *applier) refuse(r *route, why *refusal) error {
	row := attempt.DirtyRowOf(why.row, why.RowError)
	row.Position = fmt.Sprintf("%s, the %s at %d of the log", r.name, kindNames[why.kind], why.offset)
	row.Row = int64(why.offset)
	r.tally.addDirty(why.Cause)
	committed := a.session.checkpoint.Run.Tables[a.session.state.Tables[r.index].Target]
	if a.session.pipe.Job.ErrorLimit.PassedBy(committed.dirty() + r.tally.dirty()) {
		return &unfitError{offset: why.offset, summary: row.Summary()}
	}
	a.dirty = append(a.dirty, row)
	return nil
}

// keepDirty stores the rows before their transaction commits. The next session drops those of one that did not.
func (a *applier) keepDirty(ctx context.Context) error {
	if len(a.dirty) == 0 {
		return nil
	}
	a.dirtySeq++
	if err := a.session.run.SaveDirty(ctx, 0, a.dirtySeq, a.dirty); err != nil {
		return fmt.Errorf("keeping dirty rows: %w", err)
	}
	a.dirty = []report.DirtyRow{}
	return nil
}
