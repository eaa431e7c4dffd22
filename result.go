package waybill

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// A Verdict says whether a run's rows arrived.
type Verdict string

// The verdicts.
const (
	Verified Verdict = "VERIFIED" // the counts balance, and the target's content matches
	Balanced Verdict = "BALANCED" // the counts balance, and content was not judged
	Mismatch Verdict = "MISMATCH" // the run finished, and counts or content disagree
	Failed   Verdict = "FAILED"   // the run did not finish, or passed its error limit
)

// A Result is how a run ended.
type Result struct {
	RunID   string
	Verdict Verdict
	// In a run that finished, Read is the sum of the other three.
	Read, Written, Dirty, Filtered int64
	// Warnings are what a person should look into, whatever the verdict.
	Warnings []string
	// Totals has the control totals and the functions' accumulators in the space
	// [accumulator.User]. [accumulator.Get] gives each with its type.
	Totals accumulator.Snapshot
	// Document is the run document, as `waybill show --json` prints it.
	Document json.RawMessage
}

// ErrInvalidJob is found by [errors.Is] in the error of a job that cannot run as written.
var ErrInvalidJob = errors.New("the job is invalid")

// ErrUndecided is found by [errors.Is] in the error of a job whose last run did not finish,
// and is neither resumed nor replaced unless [Job.Resume] or [Job.Fresh] says so.
var ErrUndecided = errors.New("set Resume or Fresh to say what is to become of it")

type invalidError struct{ error }

func (e invalidError) Is(target error) bool { return target == ErrInvalidJob }
func (e invalidError) Unwrap() error        { return e.error }

// A failedError has the document's words for a failure.
type failedError struct {
	text  string
	cause error
}

func (e *failedError) Error() string { return e.text }
func (e *failedError) Unwrap() error { return e.cause }

func resultOf(ended *engine.Result, err error) (*Result, error) {
	if ended == nil {
		if _, invalid := errors.AsType[*config.Error](err); invalid {
			err = invalidError{err}
		} else if _, question := errors.AsType[*rerun.QuestionError](err); question {
			err = errors.Join(err, ErrUndecided)
		}
		return nil, err
	}
	d := ended.Document
	switch d.Verdict {
	case report.Failure:
		err = errors.Join(&failedError{d.Error, ended.Failure}, err)
	case report.Mismatch:
		err = errors.Join(fmt.Errorf("the target does not match: %s", d.Reason), err)
	}
	document, encodeErr := json.Marshal(d)
	return &Result{
		RunID:    d.RunID,
		Verdict:  Verdict(d.Verdict),
		Read:     d.NumReads,
		Written:  d.NumWrites,
		Dirty:    d.NumErrors,
		Filtered: d.NumFiltered,
		Warnings: d.Warnings,
		Totals:   ended.Totals,
		Document: document,
	}, errors.Join(err, encodeErr)
}
