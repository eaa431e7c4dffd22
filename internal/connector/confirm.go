package connector

import (
	"context"

	"github.com/waybill-sync/waybill/accumulator"
)

// A Confirmer is a Source that can tell, without relying on its own plan, whether a run read
// every row once. A run from any other source is never VERIFIED.
type Confirmer interface {
	// Confirm is given one reading for each split of the plan, in the plan's order. Some
	// may have been made by earlier processes, or by an earlier release.
	Confirm(ctx context.Context, read []Reading) (Confirmation, error)
}

// A Snapshotter is a Confirmer whose rows can change while they are read.
type Snapshotter interface {
	Confirmer
	// Hold takes the snapshot in which the planned splits will be read, so many at a time.
	Hold(ctx context.Context, channels int) error
	// Count asks how many rows there are in the snapshot that the splits are read in, and
	// keeps the answer for Confirm. It may run at the same time as Read.
	Count(ctx context.Context) error
	// Identity returns the columns by which one row is told from another.
	Identity() []int

	// Share returns what Join takes in another process, which then reads in the same snapshot if it can.
	Share() string
	// Join comes before Resume.
	Join(ctx context.Context, shared string) error
	// Renew fails with [ErrTransient] if a shared snapshot has ended, and takes a new one when it is called again.
	Renew(ctx context.Context) error
}

// A Reading is what was read of one finished split.
type Reading struct {
	Split
	Rows int64
	// Identities is the fingerprint of a Snapshotter's Identity columns. It covers fewer
	// rows than Rows if an earlier release read some of them.
	Identities accumulator.Fingerprint
	// View is what the source gave to [Emitter.SetView], or "" if the rows come from several views.
	View string
	// Extent is what the source gave to [Emitter.SetExtent], or nil.
	Extent *Extent
	// Outdated is set if an earlier process read it, and the job has other sources, to which its rows may have moved.
	Outdated bool
}

// An Extent is the part of a file that a split covered, in bytes, row groups or stripes.
// It includes From and excludes To.
type Extent struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// A Confirmation is a source's answer. The zero value says that every row was read once.
type Confirmation struct {
	// Doubt says why that cannot be confirmed.
	Doubt string `json:"doubt,omitempty"`
	// Certain is set if no change to the source can explain the doubt.
	Certain bool `json:"certain,omitempty"`
}
