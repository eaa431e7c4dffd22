// Package attempt runs one attempt at one split: it reads, casts, writes, commits
// and sends heartbeats.
//
// One goroutine reads ahead, and casts and hashes the rows that cast exactly. A second owns the registry, and does the rest.
package attempt

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/run/transform"
	"github.com/waybill-sync/waybill/internal/verify/spool"
)

// Settings are what all the attempts of a run share.
type Settings struct {
	Casts record.CastOptions
	// Strict makes a row dirty if one of its values would be altered.
	Strict     bool
	ErrorLimit job.ErrorLimit
	// A chunk ends at ChunkBytes, and at ChunkRows or, if that is 0, at the
	// first heartbeat that finds it half an Interval old.
	ChunkBytes, ChunkRows int
	// Interval is the time between heartbeats.
	Interval time.Duration
	Throttle *Throttle

	// Heartbeat must not block for long.
	Heartbeat func(coordinator.Heartbeat)
	// SaveDirty durably keeps the dirty rows of a chunk, in place of any that an
	// earlier attempt kept for it.
	SaveDirty func(ctx context.Context, split, seq int, rows []report.DirtyRow) error

	// Commit commits a transaction with its receipt, which follows the one numbered after.
	Commit func(ctx context.Context, tx connector.Tx, after int, receipt *journal.Receipt) error

	// writers is shared by the open transactions, or held by one that is tried again.
	writers sync.RWMutex
}

// A Route is a source and the target that its rows go to.
type Route struct {
	Source connector.Source
	Target connector.Target
	connector.TargetInfo
	// Unverified marks the columns left out of the fingerprint.
	Unverified []bool
	// Transformers may be nil.
	Transformers *transform.Plan
	Totals       []transform.Total
	// Spool is nil unless the rows written are spooled.
	Spool *spool.Spool

	bufferPools bufferPools
}

// An Assignment is what one attempt is to do.
type Assignment struct {
	Log   *slog.Logger
	Split connector.Split
	Tag   accumulator.Tag
	// From is the split's last receipt, and is zero if it has none.
	From journal.Receipt
	// Alone keeps other attempts from writing at the same time, after a deadlock.
	Alone bool
	// Wary has each chunk committed on its own.
	Wary bool
}

type attempt struct {
	*Settings
	log   *slog.Logger
	route *Route
	split connector.Split
	tag   accumulator.Tag
	alone bool
	// wary is set after a deadlock, which only a transaction of one chunk can be repeated after.
	wary bool
	// commitCost is how long the last commit took.
	commitCost time.Duration
	// receipt is the next to commit, as far as the source has been read. committed is the last one's Seq.
	receipt   journal.Receipt
	committed int
	tx        *transaction // nil between transactions
	spool     *spool.Writer

	counts *counters.Reporter
	// chain is nil if there are no transformers. recasts are for the values that they set.
	chain           *transform.Chain
	transformCounts transformCounts
	casts, recasts  []*record.Cast
	hasher          *record.Hasher
	chunk           *chunk
	search          search
	dirty           int64 // rows kept so far
	// counted is the moment up to which time has been counted.
	counted time.Time
	beaten  time.Time
	warned  bool
}

// Run copies a split, and returns the attempt's last state change.
func Run(ctx context.Context, settings *Settings, route *Route, work Assignment) coordinator.Final {
	a := &attempt{
		Settings:  settings,
		log:       work.Log,
		route:     route,
		split:     work.Split,
		tag:       work.Tag,
		alone:     work.Alone,
		wary:      work.Wary,
		receipt:   work.From,
		committed: work.From.Seq,
		counted:   time.Now(),
		beaten:    time.Now(),
		counts:    counters.NewReporter(),
		hasher:    record.NewHasher(route.Columns, route.Unverified),
		chunk:     route.spareChunk(),
	}
	defer route.bufferPools.chunks.Put(a.chunk)
	a.casts, a.recasts = route.newCasts(a.Casts)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := transform.Isolate(func() error {
		if err := a.takeUp(ctx); err != nil || a.receipt.Done {
			return err
		}
		return a.run(ctx)
	})
	a.rollBack(ctx)
	err = cmp.Or(err, transform.Isolate(a.chain.Close), a.counts.Err())
	return coordinator.Final{Snapshot: a.snapshot(), Err: err}
}

// takeUp opens the transformers, and starts from the counts of the last receipt.
func (a *attempt) takeUp(ctx context.Context) (err error) {
	r := &a.receipt
	r.Split, r.Attempt = a.tag.Split, a.tag.Attempt
	a.dirty = counters.Of(r.Snapshot.Snapshot).Dirty
	if a.route.Spool != nil {
		a.spool = a.route.Spool.Writer(r.Split, r.Attempt, r.Spooled, a.route.Key)
	}
	if !r.Done {
		a.chain, err = a.route.Transformers.Open(ctx, a.tag, &a.counts.Registry)
	}
	if r.Seq > 0 { // the receipt has what the first opening added
		a.chain.ResetAccumulators()
	}
	return cmp.Or(err, a.counts.Merge(r.Snapshot.Snapshot))
}

func (a *attempt) run(ctx context.Context) error {
	ahead := a.readAhead(ctx)
	defer ahead.stop()
	// Unless it goes on from a bookmark, the attempt sees the whole split in one reading.
	whole := a.receipt.Bookmark == nil
	ticker := time.NewTicker(a.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)

		case <-ticker.C:
			ahead.emitter.FlushSoon()
			if err := a.tick(ctx); err != nil {
				return err
			}

		case p, more := <-ahead.packets:
			if !more && ahead.err != nil {
				return fmt.Errorf("reading the source, %s: %w", a.split.Label, ahead.err)
			}
			if !more {
				// Closing comes first, so that the last receipt has what it adds.
				if err := a.chain.Close(); err != nil {
					return err
				}
				a.receipt.Done = true
				a.receipt.Extent = ahead.emitter.Extent()
				if whole {
					a.receipt.View = ahead.emitter.View()
				}
				return a.settle(ctx)
			}
			if err := a.take(ctx, p); err != nil {
				return err
			}
			ahead.recycle(p)
		}
	}
}

// tick sends a heartbeat, and commits a chunk that has waited long enough.
func (a *attempt) tick(ctx context.Context) error {
	if a.ChunkRows == 0 && a.chunk.read > 0 && time.Since(a.chunk.begun) >= a.Interval/2 || a.tx != nil && a.mayCommit() {
		return a.settle(ctx)
	}
	a.beat()
	return nil
}

func (a *attempt) snapshot() accumulator.Snapshot {
	a.tag.Seq++
	return a.counts.Snapshot(a.tag)
}

func (a *attempt) beat() {
	heartbeat, err := coordinator.NewHeartbeat(a.snapshot())
	if err != nil {
		a.warnOnce(fmt.Sprintf("live values of %s are not available: %v", a.split.Label, err))
	}
	a.beaten = time.Now()
	a.Heartbeat(heartbeat)
}

func (a *attempt) warnOnce(message string) {
	if !a.warned {
		a.warned = true
		a.log.Warn(message)
	}
}

// elapsed returns the whole milliseconds that have not been counted yet.
func (a *attempt) elapsed() time.Duration {
	spent := time.Since(a.counted).Truncate(time.Millisecond)
	a.counted = a.counted.Add(spent)
	return spent
}
