// Package collect records the jobs of a Flink cluster as runs, once they have ended.
package collect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// A Collector belongs to one goroutine.
type Collector struct {
	Cluster *Cluster
	Ledger  *ledger.Ledger
	// ReportTo has the places that each run is also sent to.
	ReportTo []string
	// Names has the job parameter for each part of the identity, if it is not that part's own name.
	Names map[string]string
	Log   *slog.Logger

	// recorded has each job that has been listed and is not forgotten: true once it is in the ledger.
	recorded map[string]bool
}

// A Round is what one look at the cluster found.
type Round struct {
	Runs []*report.Document
	// Running is how many jobs have not ended.
	Running int
}

var flinkID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Collect records each job that has ended and is not in the ledger. It goes on past one that cannot be read.
func (c *Collector) Collect(ctx context.Context) (Round, error) {
	round := Round{Runs: []*report.Document{}}
	if err := c.list(ctx); err != nil {
		return round, fmt.Errorf("the cluster %s: %w", c.Cluster, err)
	}
	var failures []error
	for _, id := range slices.Sorted(maps.Keys(c.recorded)) {
		if c.recorded[id] {
			continue
		}
		switch err := c.record(ctx, id, &round); {
		case ctx.Err() != nil:
			return round, context.Cause(ctx)
		case errors.Is(err, errForgotten):
			c.Log.Warn(fmt.Sprintf("the cluster forgot the job %s before its end was collected", id))
			delete(c.recorded, id)
		case err != nil:
			failures = append(failures, fmt.Errorf("the job %s: %w", id, err))
		}
	}
	slices.SortFunc(round.Runs, func(a, b *report.Document) int { return a.StartedAt.Compare(b.StartedAt) })
	return round, errors.Join(failures...)
}

// list asks both routes, and remembers jobs that were running, as one whose accumulators clash drops out of the overview.
func (c *Collector) list(ctx context.Context) error {
	type listing struct {
		Jobs []struct{ ID, JID string }
	}
	overview, overviewErr := get[listing](ctx, c.Cluster, "/jobs/overview")
	plain, err := get[listing](ctx, c.Cluster, "/jobs")
	switch {
	case overviewErr != nil && err != nil:
		return overviewErr
	case overview.Jobs == nil && plain.Jobs == nil:
		return errors.New("it lists no jobs as Flink does; is that the address of Flink's REST API?")
	}
	was := c.recorded
	c.recorded = maps.Collect(maps.All(was))
	maps.DeleteFunc(c.recorded, func(_ string, recorded bool) bool { return recorded })
	for _, job := range slices.Concat(overview.Jobs, plain.Jobs) {
		if id := job.ID + job.JID; flinkID.MatchString(id) {
			c.recorded[id] = was[id]
		}
	}
	return nil
}

func (c *Collector) record(ctx context.Context, id string, round *Round) error {
	job, err := c.read(ctx, id)
	switch {
	case err != nil:
		return err
	case !job.ended():
		round.Running++
		return nil
	}
	runID := job.runID()
	if known, err := c.Ledger.Past(ctx, runID); known != nil || err != nil {
		c.recorded[id] = err == nil
		return err
	}
	run, attempts, err := c.describe(ctx, job)
	if err == nil {
		_, _, err = c.Ledger.Receive(ctx, ledger.Entry{Run: run, Attempts: attempts, ReportTo: c.ReportTo})
	}
	if err == nil {
		run, err = c.Ledger.Run(ctx, runID) // which has the job's own report, if that came first
	}
	if err == nil {
		c.recorded[id], round.Runs = true, append(round.Runs, run)
	}
	return err
}
