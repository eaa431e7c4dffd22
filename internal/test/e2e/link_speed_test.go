package e2e

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// newLink is as between two regions. Scaled down, it only tests the races.
func newLink() *testserver.Link {
	return &testserver.Link{RoundTrip: time.Duration(scaled(1, 40)) * time.Millisecond, BitsPerSecond: 100e6}
}

// far returns the route with each of its two servers behind a link of its own, and a count of the bytes on both.
func (r route) far() (_ route, bytes func() int64) {
	from, to, k := newLink(), newLink(), *r.track
	k.sources, k.targets = maps.Clone(k.sources), maps.Clone(k.targets)
	k.sources[r.from] = k.sources[r.from].Over(from)
	k.targets[r.to] = k.targets[r.to].Over(to)
	r.track = &k
	return r, func() int64 { return from.Bytes() + to.Bytes() }
}

// farCopies lets waybill choose its channels.
func (r route) farCopies() []*entrant {
	r, _ = r.far()
	copying := func(name, verdict string, flags ...string) *entrant {
		args := []string{"copy", r.sources[r.from].Login(), r.targets[r.to].Login(), "--table", r.table.name}
		e := r.entrant(name, r.command(binary, append(args, flags...)...))
		e.goal, e.check = 1.15, func(output string) error { return errors.Join(mentions(output, verdict), r.arrived(output)) }
		return e
	}
	return []*entrant{r.native(1), copying("waybill --verify counts", "BALANCED", "--verify", "counts"), copying("waybill", "VERIFIED")}
}

func mentions(output, text string) error {
	if !strings.Contains(output, text) {
		return fmt.Errorf("it does not say %q", text)
	}
	return nil
}

func (d manyTables) far() manyTables {
	d.from, d.to = d.from.Over(newLink()), d.to.Over(newLink())
	return d
}

// farComparisons has the target, which is PostgreSQL, differ in ten rows that are spread over the table.
func (r route) farComparisons() []*entrant {
	r.empty()
	target := r.targets[r.to]
	r.must(r.table.pipe(r.sources[r.to], target, ""))
	for i := range 10 {
		change := []string{"UPDATE %s SET amount = amount + 0.01", "DELETE FROM %s", "UPDATE %s SET status = 'x'"}[i%3]
		target.Exec(fmt.Sprintf(change+" WHERE id = %d", r.table.name, 1+i*(r.table.rows/10)))
	}
	target.Exec("VACUUM ANALYZE " + r.table.name).Checkpoint()

	r, bytes := r.far()
	comparing := func(name string, goal float64, method string) *entrant {
		return &entrant{
			name: name, goal: goal, exit: 3, prepare: func() {},
			pipelines: r.command(binary, "diff", r.sources[r.from].Login(), r.targets[r.to].Login(), "--table", r.table.name, "--method", method),
			check:     func(output string) error { return mentions(output, "3 missing, 0 extra, 7 changed") },
		}
	}
	entrants := []*entrant{baseline(comparing("waybill --method rows", 0, "rows")), comparing("waybill --method digests", 0.33, "digests")}
	if peer := r.reladiff(10); peer != nil && r.peers {
		entrants = append(entrants, peer)
	}
	for _, e := range entrants {
		e.bytes = bytes
	}
	return entrants
}
