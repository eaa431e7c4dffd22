package follow

import (
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
)

func offsetAt(offset uint64) connector.LogPosition {
	return connector.LogPosition{Server: "s", Offset: offset}
}

func TestLagIsTheAgeOfTheStateThatTheTargetHas(t *testing.T) {
	second := func(n int64) time.Time { return time.Unix(1e9+n, 0) } // the source's clock is far from ours
	var m lagMeter
	observe := func(end uint64, at int64) { m.observe(connector.LogStatus{End: offsetAt(end), Now: second(at)}) }
	expect := func(when string, want time.Duration) {
		t.Helper()
		if lag, _ := m.read(); lag != want {
			t.Errorf("%s, the lag is %s; want %s", when, lag, want)
		}
	}
	m.reach(offsetAt(10), second(0))
	observe(10, 3600)
	expect("with an idle source", 0)
	observe(20, 3601)
	observe(30, 3605)
	expect("while it is stuck", 5*time.Second)
	m.reach(offsetAt(20), time.Time{})
	expect("past the changes of other tables", 4*time.Second)
	m.reach(offsetAt(25), second(3603))
	expect("after a commit", 2*time.Second)
	m.reach(offsetAt(30), second(3604))
	expect("once it has caught up", 0)

	m.lastAt = m.lastAt.Add(-time.Minute)
	if lag, _ := m.read(); lag < time.Minute {
		t.Errorf("the source has been silent for a minute, and the lag is %s", lag)
	}
}

func TestACopyMayLagButMayNotPileUpTheLog(t *testing.T) {
	f := &Follower{options: Options{MaxLag: time.Minute, MaxRetained: 1 << 20}}
	if f.behind(time.Minute, 1<<20) != "" || f.behind(time.Hour, 0) == "" {
		t.Error("it should be behind only past its limit")
	}
	f.lag.copying.Store(true)
	if f.behind(time.Hour, 0) != "" || f.behind(0, 2<<20) == "" {
		t.Error("only the log that is kept should count during a copy")
	}
}
