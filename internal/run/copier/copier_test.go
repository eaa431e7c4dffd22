package copier_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/retry"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/run/claim"
	"github.com/waybill-sync/waybill/internal/run/coordinator"
	"github.com/waybill-sync/waybill/internal/run/copier"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

func copyAll(t *testing.T, c *claim.Claim) error {
	return copier.New(c.Pipeline(), c.Journal, copier.Options{Channels: c.Job.Channels, CommitRows: 10}).Copy(t.Context())
}

func TestAFailureThatPassesNeitherLosesNorDoublesARow(t *testing.T) {
	for _, step := range []memory.Step{memory.Write, memory.Commit, memory.Committed} {
		t.Run(string(step), func(t *testing.T) {
			f := runtest.New(t, 50, "t")
			c := f.Planned()
			seen := 0
			f.Target.Fault = func(at memory.Step, _ string) error {
				if at != step {
					return nil
				}
				seen++
				if seen == 3 {
					return connector.Transient(runtest.ErrStopped)
				}
				return nil
			}
			runtest.Check(t, copyAll(t, c))
			f.WantRows("t", runtest.Rows(1, 50))
			if counts := counters.Of(c.Monitor.Totals()); seen < 4 || counts.Read != 50 || counts.Written != 50 {
				t.Errorf("after %d steps the counts are %+v", seen, counts)
			}
		})
	}
}

func refusing(table string) func(memory.Step, string) error {
	return func(_ memory.Step, name string) error {
		if name == table {
			return runtest.ErrStopped
		}
		return nil
	}
}

func TestOneTablesFailureDoesNotStopTheOthers(t *testing.T) {
	f := runtest.New(t, 50, "a", "b", "c")
	f.Channels = 2
	c := f.Planned()
	f.Target.Fault = refusing("a")
	if err := copyAll(t, c); !errors.Is(err, runtest.ErrStopped) {
		t.Errorf("got %v", err)
	}
	f.WantRows("b", runtest.Rows(1, 50))
	f.WantRows("c", runtest.Rows(1, 50))
	if routes := c.Pipeline().Routes; routes[0].Failure == nil || routes[1].Failure != nil {
		t.Errorf("the routes have the failures %v and %v", routes[0].Failure, routes[1].Failure)
	}
}

func TestATableThatMayDependOnAnotherIsNotCopiedWithoutIt(t *testing.T) {
	for name, c := range map[string]struct {
		channels      int
		second, child string
	}{
		"it has a foreign key":          {2, "child", "child"},
		"it may be the very same table": {2, "other.FIRST", ""},
		"there is one channel":          {1, "second", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := runtest.New(t, 50, "public.first", c.second)
			f.Channels, f.Target.Child = c.channels, c.child
			planned := f.Planned()
			f.Target.Fault = refusing("public.first")
			if err := copyAll(t, planned); !errors.Is(err, runtest.ErrStopped) {
				t.Errorf("got %v", err)
			}
			f.WantRows(c.second, nil)
		})
	}
}

func TestASecondTableThatIsRetriedInVainStopsTheRest(t *testing.T) {
	for _, away := range []string{"a", "abc"} {
		f := runtest.New(t, 50, "a", "b", "c")
		f.Channels = 2
		c := f.Planned()
		c.Retry = retry.Policy{}
		f.Target.Fault = func(_ memory.Step, table string) error {
			if strings.Contains(away, table) {
				return connector.Transient(runtest.ErrStopped)
			}
			return nil
		}
		if err := copyAll(t, c); !errors.Is(err, runtest.ErrStopped) {
			t.Errorf("got %v", err)
		}
		givenUp := slices.DeleteFunc(slices.Clone(c.Pipeline().Routes), func(r *pipeline.Route) bool { return r.Failure == nil })
		if len(givenUp) != 1 {
			t.Errorf("with %s away, the run went on without %d tables, want 1", away, len(givenUp))
		}
		if away == "a" {
			f.WantRows("c", runtest.Rows(1, 50))
		}
	}
}

// The test would never end if the locked table's two splits took both channels.
func TestALockedTableDoesNotHoldTheOthers(t *testing.T) {
	f := runtest.New(t, 50, "locked", "b", "c")
	f.Channels = 2
	c := f.Planned()
	unlocked := make(chan struct{})
	unlock := sync.OnceFunc(func() { close(unlocked) })
	f.Target.Fault = func(_ memory.Step, table string) error {
		if table == "locked" {
			<-unlocked
		} else if len(f.Target.Rows("b")) == 50 && len(f.Target.Rows("c")) == 50 {
			unlock()
		}
		return nil
	}
	runtest.Check(t, copyAll(t, c))
	f.WantRows("locked", runtest.Rows(1, 50))
}

func TestTheErrorLimitStopsEveryTable(t *testing.T) {
	f := runtest.New(t, 50, "a", "b")
	f.Channels = 2
	f.Target.Put("a", runtest.Columns, runtest.Rows(1, 50))
	c := f.Planned()
	if err := copyAll(t, c); !errors.Is(err, coordinator.ErrErrorLimit) || c.Pipeline().Routes[0].Failure != nil {
		t.Errorf("got %v, and the route's own failure is %v", err, c.Pipeline().Routes[0].Failure)
	}
}
