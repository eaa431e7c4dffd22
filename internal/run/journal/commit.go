package journal

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/waybill-sync/waybill/internal/base/crash"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/verify"
	"github.com/waybill-sync/waybill/internal/verify/spool"
)

const intentSlot = math.MinInt32

// An intent is noted in the ledger before a chunk commits apart from its receipt. Only one
// is open at a time, so the target's content differs by that chunk or by nothing.
type intent struct {
	Receipt
	// Trace, if set, names the transaction to the server.
	Trace string `json:"trace,omitempty"`
}

// Holds is [verify.Sink.Holds] for one of the job's targets.
type Holds func(ctx context.Context, target int, d *verify.Delivery, chunk verify.Doubt) (committed, known bool, err error)

// ErrUndecided means that a chunk may or may not be in the target.
var ErrUndecided = errors.New("a chunk was committing when contact was lost, its receipt is not in the target, " +
	"and the target cannot say whether it has the rows")

// Commit commits a chunk with its receipt, which follows the one numbered after.
func (j *Journal) Commit(ctx context.Context, chunk connector.Tx, after int, r *Receipt) (err error) {
	r.Version = Version
	switch {
	case j.apart:
		err = j.commitApart(ctx, chunk, r)
	case j.Durable():
		entry := &connector.Entry{Slot: r.Split, Seq: r.Seq, After: after}
		entry.Body, err = Encode(r)
		if err == nil {
			err = chunk.Commit(ctx, entry)
		}
	default:
		err = chunk.Commit(ctx, nil)
	}
	if err == nil {
		crash.At("commit.after")
		j.Note(r)
	}
	return err
}

// Note keeps a receipt. Of a finished split only the counts are needed again.
func (j *Journal) Note(r *Receipt) {
	kept := *r
	if r.Done {
		kept.Snapshot.Snapshot = counters.Standard(r.Snapshot.Snapshot)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.receipts[r.Split] = &kept
}

func (j *Journal) commitApart(ctx context.Context, chunk connector.Tx, r *Receipt) (err error) {
	j.committing.Lock()
	defer j.committing.Unlock()
	if j.doubt != nil {
		return connector.Transient(errors.New("another chunk's commit is in doubt"))
	}
	next := &intent{Receipt: *r}
	if checker, ok := j.targets[j.State.Splits[r.Split].Target].(connector.Recoverer); ok {
		next.Trace, err = checker.TxID(ctx, chunk)
		if err != nil {
			return err
		}
	}
	if err := put(ctx, j.stores[0], intentSlot, next); err != nil {
		return err
	}
	j.doubt = next
	if err := chunk.Commit(ctx, nil); err != nil {
		return err
	}
	crash.At("commit.unnoted")
	if err := put(ctx, j.stores[0], r.Split, r); err != nil {
		return err
	}
	j.doubt = nil
	j.Note(r) // before the next chunk can be in doubt
	return nil
}

func put[T any](ctx context.Context, states connector.StateStore, slot int, record *T) error {
	body, err := Encode(record)
	if err != nil {
		return err
	}
	return states.Put(ctx, slot, body)
}

// Settle decides any commit that is in doubt, or fails with [ErrUndecided].
func (j *Journal) Settle(ctx context.Context) error {
	j.committing.Lock()
	defer j.committing.Unlock()
	if j.doubt == nil || j.doubt.Seq <= j.Receipt(j.doubt.Split).Seq {
		j.doubt = nil
		return nil
	}
	r := &j.doubt.Receipt
	committed, err := j.fate(ctx, j.doubt)
	if err == nil && committed {
		err = put(ctx, j.stores[0], r.Split, r)
		if err == nil {
			j.mu.Lock()
			j.receipts[r.Split] = r
			j.mu.Unlock()
		}
	} else if err == nil {
		err = put[intent](ctx, j.stores[0], intentSlot, nil)
	}
	if err == nil {
		outcome := "did not take effect"
		if committed {
			outcome = "took effect"
		}
		j.log.Debug(fmt.Sprintf("the last commit of split %d got no answer; it %s", r.Split, outcome))
		j.doubt = nil
	}
	return err
}

func (j *Journal) fate(ctx context.Context, doubt *intent) (committed bool, err error) {
	target := j.State.Splits[doubt.Split].Target
	if err := j.evict(ctx, target, doubt.Split); err != nil {
		return false, err
	}
	after := counters.Of(doubt.Snapshot.Snapshot)
	if after.Sent == counters.Of(j.Receipt(doubt.Split).Snapshot.Snapshot).Sent { // it had no rows
		return false, nil
	}
	var known bool
	if checker, ok := j.targets[target].(connector.Recoverer); ok {
		committed, known, err = checker.Committed(ctx, doubt.Trace)
	}
	if !known && err == nil {
		chunk := verify.Doubt{With: j.delivery(target, &doubt.Receipt).Sent, Key: doubt.Sample, NullKey: doubt.NullKey}
		committed, known, err = j.Holds(ctx, target, j.Delivery(target), chunk)
	}
	if !known && err == nil {
		err = ErrUndecided
	}
	return committed, err
}

// Recover returns a split's last receipt, once its failed attempt can commit no more.
func (j *Journal) Recover(ctx context.Context, split int) (Receipt, error) {
	if !j.Durable() {
		return j.Receipt(split), nil
	}
	target := j.State.Splits[split].Target
	states := j.storeOf[target]
	// A process that has been taken over must not end its successor's sessions.
	_, err := states.Entry(ctx, connector.RunStateSlot)
	if err == nil {
		err = j.evict(ctx, target, split)
	}
	if err == nil {
		err = j.Settle(ctx)
	}
	if err != nil {
		return Receipt{}, err
	}
	return j.Reread(ctx, split)
}

// Reread returns a split's last receipt as the target has it now.
func (j *Journal) Reread(ctx context.Context, split int) (Receipt, error) {
	if !j.Durable() {
		return j.Receipt(split), nil
	}
	entry, err := j.storeOf[j.State.Splits[split].Target].Entry(ctx, split)
	if err != nil {
		return Receipt{}, err
	}
	r, err := Decode[Receipt](entry.Body)
	if r == nil {
		return Receipt{}, err
	}
	j.Note(r)
	return *r, nil
}

// Receipt returns a split's last known receipt, which is zero if it has none.
func (j *Journal) Receipt(split int) Receipt {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r := j.receipts[split]; r != nil {
		return *r
	}
	return Receipt{}
}

// NullKeyInDoubt reports whether a chunk that may have committed follows or has a row with NULL in its key.
func (j *Journal) NullKeyInDoubt() bool { return j.doubt != nil && j.doubt.NullKey }

// Delivery sums up the receipts of one target.
func (j *Journal) Delivery(target int) *verify.Delivery { return j.delivery(target, nil) }

// delivery lets instead, if it is not nil, stand for the receipt of its split.
func (j *Journal) delivery(target int, instead *Receipt) *verify.Delivery {
	d := &verify.Delivery{Baseline: j.State.Targets[target].Baseline}
	for split := range j.State.Splits {
		if j.State.Splits[split].Target != target {
			continue
		}
		r := j.Receipt(split)
		if instead != nil && instead.Split == split {
			r = *instead
		}
		counts := counters.Of(r.Snapshot.Snapshot)
		d.Sent, d.Written = d.Sent.Plus(counters.Sum{Fingerprint: counts.Sent}), d.Written+counts.Written
		d.NullKey = d.NullKey || r.NullKey
		if r.Spooled > 0 {
			d.Extents = append(d.Extents, spool.Extent{Split: split, Length: r.Spooled})
		}
		if r.Sample != nil {
			d.Samples = append(d.Samples, r.Sample)
		}
	}
	return d
}

// Inputs sums up what the run has read of each of its sources, with their content if they are files.
func (j *Journal) Inputs(sources int, files bool) []verify.Input {
	owner := j.State
	inputs := make([]verify.Input, sources)
	for i, split := range owner.Splits {
		receipt, input := j.Receipt(i), &inputs[split.Source]
		input.Rows += receipt.Rows
		if files {
			input.Content = input.Content.Plus(receipt.Proof)
		}
	}
	for i := range owner.Windows {
		inputs[i].Window, inputs[i].BoundsOf = &owner.Windows[i], owner.Run
		if owner.Repeat != nil {
			inputs[i].BoundsOf = owner.Repeat.Run
		}
	}
	return inputs
}
