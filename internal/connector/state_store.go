package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A Keeper is a Target that can keep a job's records beside its rows, so that a chunk
// and its receipt commit together.
type Keeper interface {
	// Book fails with [ErrNoBook] if the account may not keep one. Targets in one
	// database return the same book.
	Book(ctx context.Context) (Book, error)
}

// A Book holds the records of one job key in numbered slots: a receipt for each split,
// counted from 0, the owner record, and a marker for each hook.
//
// Claim takes it from whoever had it. From then on that process's Entry, Reset, Put and
// Forget, and the commits of its chunks, fail with [ErrFenced].
type Book interface {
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
	OwnerSlot = -1
	PulseSlot = -2
)

// HookSlots returns the slots of the markers of a target's preSql and postSql.
func HookSlots(target int) (pre, post int) { return -3 - 2*target, -4 - 2*target }

// TrialSlot returns that of the marker of a target's preSql while the records are still an earlier run's.
func TrialSlot(target int) int { return -1_000_000 - target }

// An OwnerLister is a Book that shares its place with those of other jobs.
type OwnerLister interface {
	// OtherOwners returns the bodies of their owner records.
	OtherOwners(ctx context.Context) ([][]byte, error)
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
// from being taken over; what keeps rows from doubling is the book's fence.
type Lease interface {
	// TryLock succeeds unless a process that has not died holds the lease.
	TryLock(ctx context.Context) (bool, error)
	// Beat changes the Pulse. It fails with [ErrFenced] if the job was taken over.
	Beat(ctx context.Context) error
	Pulse(ctx context.Context) (string, error)
	// Seize takes the lease from a frozen holder.
	Seize(ctx context.Context) error
	Unlock(ctx context.Context)
}

// A Sharer is a Book whose claim, or a Source whose snapshot, other processes can take part in.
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

// An Evictor is a Target on whose server a transaction can outlive its attempt.
type Evictor interface {
	// Evict ends the sessions that are at work for these slots, and returns once their
	// transactions have committed or rolled back.
	Evict(ctx context.Context, slots ...int) error
}

// A Tracer is a Target that can be asked later whether a chunk committed.
type Tracer interface {
	// Trace names a chunk's transaction, or returns "".
	Trace(ctx context.Context, chunk Chunk) (string, error)
	Fate(ctx context.Context, trace string) (committed, known bool, err error)
}

// A Marker records how far a hook has come.
type Marker struct {
	Book Book
	Slot int
}

// Progress is the body of a marker.
type Progress struct {
	// Done is how many of the hook's statements have taken effect.
	Done int `json:"done"`
	// Digest, if set, is a hash of their text.
	Digest string `json:"digest,omitempty"`
	// Begun is set while the next may or may not have.
	Begun bool `json:"begun,omitempty"`
}

// Body encodes the progress.
func (p Progress) Body() []byte {
	body, _ := json.Marshal(p) // its fields always encode
	return body
}

// DecodeProgress reverses Body.
func DecodeProgress(body []byte) (p Progress, err error) {
	if len(body) > 0 {
		err = json.Unmarshal(body, &p)
	}
	return p, err
}

// Load returns no progress if there is no marker.
func (m Marker) Load(ctx context.Context) (Progress, error) {
	entry, err := m.Book.Entry(ctx, m.Slot)
	if err != nil {
		return Progress{}, err
	}
	return DecodeProgress(entry.Body)
}

// Store replaces the marker.
func (m Marker) Store(ctx context.Context, p Progress) error {
	return m.Book.Put(ctx, m.Slot, p.Body())
}

var (
	// ErrNoBook means that a target cannot keep a job's records.
	ErrNoBook = errors.New("receipts cannot be kept in the target")
	// ErrFenced means that the job is no longer this process's.
	ErrFenced = errors.New("another process has taken the job over, or its receipts were deleted, so this one commits nothing more")
	// ErrRival means that another attempt at a split committed first.
	ErrRival = fmt.Errorf("%w: another attempt at the split committed first", ErrTransient)
)
