package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

var quiet = slog.New(slog.DiscardHandler)

// ends are a job's sources and targets. There is one target, or one for each source.
type ends struct {
	job *job.Job
	// key names the job's records in its targets.
	key     string
	log     *slog.Logger
	secrets *secret.Scrubber

	sources      []connector.Source
	targets      []connector.Target
	transformers map[connector.Source]*transform.Plan
	// emptyTotals has each control total that has been fitted to a column.
	emptyTotals accumulator.Registry
}

// Check connects to both ends of a job and checks their columns. It changes nothing.
func Check(ctx context.Context, j *job.Job, log *slog.Logger) error {
	e := ends{job: j, log: log, secrets: new(secret.Scrubber)}
	defer e.close()
	return e.open(ctx, io.Discard)
}

// open connects and checks. The ends must be closed even if it fails.
func (e *ends) open(ctx context.Context, stdout io.Writer) error {
	if err := e.openEnds(ctx, stdout); err != nil {
		return err
	}
	return e.checkEnds(ctx)
}

func (e *ends) openEnds(ctx context.Context, stdout io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	openTargets := sync.OnceValue(func() error {
		return panics.Catch(func() error { return e.openTargets(ctx, stdout) })
	})
	if e.job.Writer.Remote { // logging in is much of a small job's time, and changes nothing
		go openTargets() //nolint:errcheck // the call below returns it too
	}
	err := e.openSources(ctx)
	if err != nil {
		err = blame("source", err)
	} else {
		err = e.fitTransformers(ctx)
	}
	if err != nil {
		cancel()
		if e.job.Writer.Remote {
			_ = openTargets() // only to wait for it
			e.closeTargets()
			e.targets = nil
		}
		return err
	}
	if err := openTargets(); err != nil {
		return blame("target", err)
	}
	return e.revealColumns(ctx)
}

// revealColumns has a copy read the columns that * leaves out, if the target has a place for them.
func (e *ends) revealColumns(ctx context.Context) (err error) {
	source, ok := e.sources[0].(connector.HiddenColumnSource)
	if !ok || e.job.Recipe.Copy == nil || len(source.HiddenColumns()) == 0 {
		return nil
	}
	var wanted []string
	if target, ok := e.targets[0].(connector.ColumnChecker); ok {
		wanted, err = target.Accepts(ctx, source.HiddenColumns())
		if err != nil {
			return blame("target", err)
		}
	}
	if err := source.AddColumns(ctx, wanted); err != nil {
		return blame("source", err)
	}
	if left := source.HiddenColumns(); len(left) > 0 {
		e.log.Warn("these invisible columns of the source are not copied: " + strings.Join(left, ", "))
	}
	return e.fitTransformers(ctx)
}

func (e *ends) checkEnds(ctx context.Context) error {
	for i := range e.targets {
		if err := e.checkTarget(ctx, i); err != nil {
			return err
		}
	}
	if stager, ok := e.targets[0].(connector.Stager); ok {
		return stager.CheckSource(ctx, e.sources[0])
	}
	return nil
}

// blame names the end at fault, unless the error points into the job file.
func blame(end string, err error) error {
	if _, invalid := errors.AsType[*config.Error](err); invalid {
		return err
	}
	return fmt.Errorf("the %s: %w", end, err)
}

func (e *ends) openSources(ctx context.Context) (err error) {
	options := connector.SourceOptions{Casts: e.job.Casts, Increment: e.job.Increment(), Writer: e.job.Writer.Writer, Log: e.log}
	options.Casts.KeepEmpty = false // which concerns only the targets
	e.sources, err = e.job.Reader.Open(ctx, options)
	return err
}

func (e *ends) openTargets(ctx context.Context, stdout io.Writer) (err error) {
	e.targets, err = e.job.Writer.Open(ctx, connector.TargetOptions{Key: e.key, Stdout: stdout, Log: e.log})
	return err
}

// targetOf returns the index of the target that a source feeds.
func (e *ends) targetOf(source int) int { return min(source, len(e.targets)-1) }

// sourcesOf returns the sources that feed a target.
func (e *ends) sourcesOf(target int) []connector.Source {
	if len(e.targets) == 1 {
		return e.sources
	}
	return e.sources[target : target+1]
}

func (e *ends) closeSources() {
	for _, source := range e.sources {
		if err := source.Close(); err != nil {
			e.log.Debug(fmt.Sprintf("closing %s: %v", source.Name(), err))
		}
	}
}

func (e *ends) close() {
	e.closeSources()
	e.closeTargets()
}

func (e *ends) closeTargets() {
	for _, target := range e.targets {
		if err := target.Close(); err != nil {
			e.log.Debug(fmt.Sprintf("closing %s: %v", target.Name(), err))
		}
	}
}

// describe names one end for people.
func describe[T interface{ Name() string }](parts []T) string {
	switch len(parts) {
	case 0:
		return ""
	case 1:
		return parts[0].Name()
	}
	return fmt.Sprintf("%s and %d more", parts[0].Name(), len(parts)-1)
}
