package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/progress"
)

// A Watcher is told of a runner as it goes, from one goroutine.
type Watcher struct {
	// Live is given the run that is at work.
	Live func(*report.Document, progress.Status)
	// Ended is as in [engine.Options].
	Ended func(*engine.Result)
}

// A listener passes a leader's status on, each piece once.
type listener struct {
	*Cluster
	Watcher
	logged, heard, warned time.Time
	// told is the last result that Ended was given.
	told *engine.Result
}

func (l *listener) hear(box sealed) (*status, error) {
	n, err := unseal[status](l.sealer, box)
	if err != nil {
		return nil, err
	}
	l.heard = time.Now()
	for _, line := range n.Log {
		if line.At.After(l.logged) {
			l.log.Log(context.Background(), line.Level, line.Text)
		}
	}
	if lines := len(n.Log); lines > 0 {
		l.logged = n.Log[lines-1].At
	}
	for _, e := range n.Earlier {
		if l.told == nil || e.Document.EndedAt.After(l.told.Document.EndedAt) {
			l.told = e.result()
			l.Ended(l.told)
		}
	}
	if n.Document != nil && n.Document.State == report.Running {
		l.Live(n.Document, n.Progress)
	}
	return n, nil
}

// resultOf gives the very result that was told, if a runner ends on it.
func (l *listener) resultOf(last *resultPayload) *engine.Result {
	switch {
	case last == nil:
		return nil
	case l.told != nil && l.told.Document.RunID == last.Document.RunID:
		return l.told
	}
	return last.result()
}

// silence returns how long no leader has been heard, and warns if that is long.
func (l *listener) silence() time.Duration {
	silence := time.Since(l.heard)
	if silence > lostAfter && time.Since(l.warned) > time.Minute {
		l.log.Warn(fmt.Sprintf("no worker has the run; is one running on the queue %s?", l.queue))
		l.warned = time.Now()
	}
	return silence
}
