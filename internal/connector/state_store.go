package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A StateProvider is a Target that can keep a job's records beside its rows, so that a chunk
// and its receipt commit together.
type StateProvider interface {
	// StateStore fails with [ErrNoStateStore] if the account may not keep one. Targets in one
	// database return the same state store.
	StateStore(ctx context.Context) (StateStore, error)
}

// A StateStore holds the records of one job key in numbered slots: a receipt for each split,
// counted from 0, the owner record, and a marker for each hook.
//
// Claim takes it from whoever had it. From then on that process's Entry, Reset, Put and
// Forget, and the commits of its chunks, fail with [ErrFenced].
type StateStore interface {
	Lease
	// Entries needs no claim.
	Entries(ctx context.Context) (map[int]Entry, error)
	Claim(ctx context.Context) error
	// Entry returns one with no Body for an empty slot.
	Entry(ctx context.Context, slot int) (Entry, error)
	// Reset empties every slot, and gives the owner record a body, in one step.
	Reset(ctx context.Context, owner []byte) error
	Put(ctx context.Context, slot int, body []byte) error
	// Forget removes the records, and the claim with them.
	Forget(ctx context.Context) error
}

// The slots that are no receipts. Hooks have those below.
const (
	RunStateSlot  = -1
	HeartbeatSlot = -2
)

// HookSlots returns the slots of the markers of a target's preSql and postSql.
func HookSlots(target int) (pre, post int) { return -3 - 2*target, -4 - 2*target }

// TrialSlot returns that of the marker of a target's preSql while the records are still an earlier run's.
func TrialSlot(target int) int { return -1_000_000 - target }

// A StateLister is a StateStore that shares its place with those of other jobs.
type StateLister interface {
	// OtherRunStates returns the bodies of their owner records.
	OtherRunStates(ctx context.Context) ([][]byte, error)
}

// An Entry is what a slot holds. Its Body is JSON, in ASCII.
type Entry struct {
	Slot int
	// Seq grows with each receipt of a split. A receipt commits only if the slot still
	// has the one numbered After, or none if that is 0. So of two rival attempts one loses.
	Seq, After int
	Body       []byte
}

// A Lease tells whether another process is at work on a job. It spares a live process
// from being taken over; what keeps rows from doubling is the state store's fence.
type Lease interface {
	// TryLock succeeds unless a process that has not died holds the lease.
	TryLock(ctx context.Context) (bool, error)
	// Heartbeat changes the Pulse. It fails with [ErrFenced] if the job was taken over.
	Heartbeat(ctx context.Context) error
	LastHeartbeat(ctx context.Context) (string, error)
	// ForceLock takes the lease from a frozen holder.
	ForceLock(ctx context.Context) error
	Unlock(ctx context.Context)
}

// A Sharer is a StateStore whose claim, or a Source whose snapshot, other processes can take part in.
type Sharer interface {
	// Share returns what Join takes.
	Share() string
	// Join takes the place of Claim, or comes before Resume.
	Join(ctx context.Context, shared string) error
}

// A Renewer is a shared Source whose snapshot can end, which those that joined it may be the first to meet.
type Renewer interface {
	// Renew fails with [ErrTransient] if it has, and then takes a new one when it is called again.
	Renew(ctx context.Context) error
}

// A Revoker is a shared Book that cannot tell an attempt's receipts from those of a later one.
type Revoker interface {
	// Revoke keeps the claim, and fences out every process that has joined it.
	Revoke(ctx context.Context) error
}

// A SessionKiller is a Target on whose server a transaction can outlive its attempt.
type SessionKiller interface {
	// KillSessions ends the sessions that are at work for these slots, and returns once their
	// transactions have committed or rolled back.
	KillSessions(ctx context.Context, slots ...int) error
}

// A CommitChecker is a Target that can be asked later whether a chunk committed.
type CommitChecker interface {
	// TxID names a chunk's transaction, or returns "".
	TxID(ctx context.Context, chunk Tx) (string, error)
	Committed(ctx context.Context, trace string) (committed, known bool, err error)
}

// A HookMarker records how far a hook has come.
type HookMarker struct {
	Store StateStore
	Slot  int
}

// HookProgress is the body of a marker.
type HookProgress struct {
	// Done is how many of the hook's statements have taken effect.
	Done int `json:"done"`
	// Digest, if set, is a hash of their text.
	Digest string `json:"digest,omitempty"`
	// Begun is set while the next may or may not have.
	Begun bool `json:"begun,omitempty"`
}

// Body encodes the progress.
func (p HookProgress) Body() []byte {
	body, _ := json.Marshal(p) // its fields always encode
	return body
}

// DecodeHookProgress reverses Body.
func DecodeHookProgress(body []byte) (p HookProgress, err error) {
	if len(body) > 0 {
		err = json.Unmarshal(body, &p)
	}
	return p, err
}

// Load returns no progress if there is no marker.
func (m HookMarker) Load(ctx context.Context) (HookProgress, error) {
	entry, err := m.Store.Entry(ctx, m.Slot)
	if err != nil {
		return HookProgress{}, err
	}
	return DecodeHookProgress(entry.Body)
}

// Save replaces the marker.
func (m HookMarker) Save(ctx context.Context, p HookProgress) error {
	return m.Store.Put(ctx, m.Slot, p.Body())
}

var (
	// ErrNoStateStore means that a target cannot keep a job's records.
	ErrNoStateStore = errors.New("receipts cannot be kept in the target")
	// ErrFenced means that the job is no longer this process's.
	ErrFenced = errors.New("another process has taken the job over, or its receipts were deleted, " +
		"so this one commits nothing more")
	// ErrConflict means that another attempt at a split committed first.
	ErrConflict = fmt.Errorf("%w: another attempt at the split committed first", ErrTransient)
)
