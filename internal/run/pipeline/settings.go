package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/journal"
)

// Shape hashes what decides the form of the rows written, beyond the job key.
func (p *Pipeline) Shape() string {
	hash := sha256.New()
	for i := range p.Sinks {
		fmt.Fprintln(hash, p.Sinks[i].Info.Style)
		for _, column := range slices.Concat(p.RoutesTo(i)[0].Source.Columns(), p.Sinks[i].Info.Columns) {
			fmt.Fprintf(hash, "%q %s\n", column.Name, column.Type.Kind)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// ValueSettings hashes, by name, all that decides the values written and is in neither the job key nor the shape.
func (p *Pipeline) ValueSettings() map[string]string {
	settings := p.Job.ValueSettings()
	settings["--strict"] = fmt.Sprint(p.Strict)
	for i, route := range p.Routes {
		written := p.Sinks[p.TargetOf(i)].Info.Columns
		for column, from := range route.Transformers.Columns {
			to := &written[column].Type
			settings["columns' digits after the point"] += fmt.Sprint(to.Scale, " ")
			if zone := record.CrossingZone(&from.Type, to, p.Job.Casts); zone != nil {
				settings["servers' time zones"] += zone.String() + " "
			}
		}
	}
	for name, spelled := range settings {
		sum := sha256.Sum256([]byte(spelled))
		settings[name] = hex.EncodeToString(sum[:4])
	}
	return settings
}

// CheckSettings compares only those that the run's release knew.
func (p *Pipeline) CheckSettings(stored map[string]string) error {
	now := p.ValueSettings()
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if now[name] != stored[name] {
			return journal.Obstacle(fmt.Errorf("a setting that decides its values has changed since it began: the %s", name))
		}
	}
	return nil
}

// UseFirstConversions is for a run that the first release began. It returns how to go back to the job as it was.
func (p *Pipeline) UseFirstConversions(ctx context.Context) (undo func() error, _ error) {
	given := p.Job
	p.firstConversions = true
	undo = func() error {
		p.firstConversions = false
		return p.useJob(ctx, given)
	}
	return undo, p.useJob(ctx, asFirstReleased(given))
}

// asFirstReleased returns a job with the first release's conversions, and its way of reading files.
func asFirstReleased(j *job.Job) *job.Job {
	if !j.Reader.Files {
		return j.WithoutDataXCasts()
	}
	first := *j.WithoutDataXCasts()
	first.Casts.FirstRelease = true
	return &first
}

// useJob opens source files anew, since they are read with the job's casts.
func (p *Pipeline) useJob(ctx context.Context, j *job.Job) error {
	changed := j != p.Job
	p.Job = j
	if !changed || !p.Job.Reader.Files {
		return nil
	}
	p.CloseSources()
	return p.OpenSources(ctx)
}

// predictable reports whether a column enters the fingerprint.
func (p *Pipeline) predictable(from, to *record.Type) bool {
	if p.firstConversions && from.Kind == record.Time && to.Has(record.Duration) {
		return false
	}
	return record.Predictable(from, to)
}
