package events

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A reader is either plugin's.
type reader struct {
	server sqldb.Server
	// wal is set for PostgreSQL's log, and not for a binlog.
	wal      bool
	patterns patterns
	start    sqldb.LogStart
	poll     time.Duration
	// slot is empty if the job names none.
	slot      string
	mayCreate bool

	// kinds marks those that become events.
	kinds [connector.Untold + 1]bool
	style *style
	// paved gives each value a field. splits has an update give two events. plain names the fields as the columns are.
	paved, splits, plain bool

	// checked is set once the server has passed the checks that are too costly for every poll.
	checked atomic.Bool
}

func (r *reader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{EndInfo: r.server.ReaderInfo(), Increment: &connector.Increment{Poll: r.poll, InLog: true}}
	info.Identity.Add("events", r.patterns.texts()...)
	info.Identity.Add("slot", r.slot)
	for _, name := range slices.Sorted(maps.Keys(kindsByName)) {
		if r.kinds[kindsByName[name]] {
			info.Identity.Add("cat", name)
		}
	}
	info.Settings["reader's form of events"] = fmt.Sprint(r.style.name, r.paved, r.splits, r.plain)
	info.Increment.Column.Text = "binlog"
	if r.wal {
		info.Increment.Column.Text = "lsn"
	}
	if r.start != (sqldb.LogStart{}) {
		info.Increment.Start.Text = r.spell(r.start.File, r.start.Offset)
	}
	if !r.start.Time.IsZero() {
		info.Increment.Start.Text += fmt.Sprint("@", r.start.Time.UnixMilli())
	}
	return info
}

// spell gives a place as its server does.
func (r *reader) spell(file string, offset uint64) string {
	if r.wal {
		return fmt.Sprintf("%X/%X", offset>>32, uint32(offset))
	}
	return fmt.Sprintf("%s:%d", file, uint32(offset))
}

// subscription derives a name from both ends if the job gives none. Once released, it must never change.
func (r *reader) subscription(writer *connector.WriterInfo) string {
	if r.slot != "" {
		return r.slot
	}
	sum := sha256.Sum256(slices.Concat(r.Info().Identity, writer.Identity))
	return fmt.Sprintf("waybill_events_%x", sum[:8])
}

func (r *reader) Open(ctx context.Context, options connector.SourceOptions) ([]connector.Source, error) {
	var writer connector.WriterInfo
	if options.Writer != nil {
		writer = options.Writer.Info()
	}
	s := &source{reader: r, log: options.Log, mostEvents: mostEvents}
	s.choice = sqldb.EventChoice{Pick: r.patterns.pick, Writer: options.Writer}
	s.options = sqldb.EventOptions{
		Subscription: r.subscription(&writer),
		MayCreate:    r.mayCreate,
		OldRows:      r.kinds[connector.Update] || r.kinds[connector.Delete],
		Log:          options.Log,
	}
	if err := s.describe(ctx); err != nil {
		return nil, err
	}
	return []connector.Source{s}, s.prepare(ctx, &writer)
}
