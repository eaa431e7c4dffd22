package follow

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/humanize"
)

// statusEvery is the time between two questions to the source about its log.
const statusEvery = time.Second

// A lagMeter works out how long ago the source had the state that the target has. It goes by the source's clock alone.
// It is safe for concurrent use.
type lagMeter struct {
	// copying is set while tables are copied, and so no changes are applied.
	copying atomic.Bool

	mu      sync.Mutex
	reached connector.LogPosition
	// asOf is the latest time up to which all commits are known to have been applied.
	asOf time.Time
	// awaited is the oldest status whose end has not been reached, and last the newest. lastAt is when that came.
	awaited, last connector.LogStatus
	lastAt        time.Time
}

// reach is told of what has been applied. at may be zero.
func (m *lagMeter) reach(position connector.LogPosition, at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reached = position
	if at.After(m.asOf) {
		m.asOf = at
	}
	m.settle()
}

func (m *lagMeter) observe(status connector.LogStatus) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last, m.lastAt = status, time.Now()
	if m.awaited.End.Server != status.End.Server {
		m.awaited = status
	}
	m.settle()
}

func (m *lagMeter) settle() {
	for range 2 { // the newest may have been reached too
		if !m.reached.Reaches(m.awaited.End) {
			return
		}
		if m.awaited.Now.After(m.asOf) {
			m.asOf = m.awaited.Now
		}
		m.awaited = m.last
	}
}

// sourceTime returns what its clock showed when it was last asked.
func (m *lagMeter) sourceTime() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last.Now
}

// read lets the lag grow while the source does not answer.
func (m *lagMeter) read() (lag time.Duration, retained int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lastAt.IsZero() {
		return 0, 0
	}
	lag = max(m.last.Now.Sub(cmp.Or(m.asOf, m.awaited.Now)), 0)
	if silence := time.Since(m.lastAt); silence > 5*statusEvery {
		lag += silence
	}
	return lag.Round(time.Millisecond), m.last.Retained
}

// behind says which limit has been passed, or returns "". A copy may take any time.
func (f *Follower) behind(lag time.Duration, retained int64) string {
	switch o := &f.options; {
	case o.MaxRetained > 0 && retained > o.MaxRetained:
		return fmt.Sprintf("the source keeps %s MiB of its log for it, which is over --max-retained-mib", humanize.Count(retained>>20))
	case o.MaxLag > 0 && lag > o.MaxLag && !f.lag.copying.Load():
		return fmt.Sprintf("it is %s behind its source, which is over --max-lag", humanize.Duration(lag))
	}
	return ""
}
