package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/jobfile/launcher"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// A request is what a command line asks to be run, as far as it could be understood.
type request struct {
	kind report.Kind
	// job has only a path and a name, until it has been loaded.
	job     *job.Job
	reading *jobFlags
	running *runFlags
}

func (a *app) unreadJob(location string) *job.Job {
	j := engine.UnreadJob(location)
	if a.peer != nil && a.peer.JobName != "" {
		j.Name = a.peer.JobName
	}
	return j
}

// isInvalid reports whether an error refuses the job or its options, and is not a question.
func isInvalid(err error) bool {
	if usage, ok := errors.AsType[usageError](err); ok {
		_, question := errors.AsType[*rerun.QuestionError](usage.error)
		return !question
	}
	_, invalid := errors.AsType[*config.Error](err)
	return invalid
}

// reportIfInvalid returns a command's error as it is. If that refuses a job whose outcome
// someone awaits, it first records and reports a failed run.
func (a *app) reportIfInvalid(ctx context.Context, r *request, cause error) error {
	if !isInvalid(cause) || ctx.Err() != nil {
		return cause
	}
	if err := a.recordInvalid(ctx, r, cause); err != nil {
		a.log.Warn(fmt.Sprintf("the failure was not recorded or reported: %v", err))
	}
	return cause
}

func (a *app) recordInvalid(ctx context.Context, r *request, cause error) error {
	server, _ := a.trusted(r.running.server) // a malformed one is none, and may be the cause
	invalid, err := engine.NewInvalidRun(r.job, r.kind, cause, engine.Options{
		Parameters: a.parametersOf(r), Server: server, RetryFor: r.running.retryFor,
		After: r.running.after, Invocation: a.invocation(), Secrets: a.secrets, Log: a.log,
	})
	if err != nil || !invalid.Awaited() {
		return err
	}
	return a.withLedger(ctx, func(l *ledger.Ledger) error {
		result, err := invalid.Record(ctx, l)
		if err != nil {
			return err
		}
		a.log.Info(fmt.Sprintf("the job is invalid, which is recorded as the failed run %s", result.Document.RunID))
		if a.json && !a.printed {
			return a.printJSON(result.Document)
		}
		return nil
	})
}

// parametersOf gathers the global parameters that are well formed.
func (a *app) parametersOf(r *request) params.Set {
	global := a.globalParameters(a.wellFormedVariables(r.reading.variables))
	r.running.putNamed(global)
	return global
}

// wellFormedVariables returns a peer's variables and those of the texts that can be parsed.
func (a *app) wellFormedVariables(texts []string) map[string]string {
	variables := map[string]string{}
	if a.peer != nil {
		maps.Copy(variables, a.peer.Variables)
	}
	for _, text := range texts {
		_ = launcher.ParseVariables(text, false, variables) // reading the job reports a malformed one
	}
	return variables
}
