// Package intake turns what is posted to a server into run documents that can be trusted to be well formed.
package intake

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
)

const (
	// MaxName is the most bytes in a part of an identity.
	MaxName = 512
	// MaxSplits is the most that a report may claim, since Flink's routes list each.
	MaxSplits = 1_000_000
)

var runID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Parse reads a run document or a bare report. key is the request's Idempotency-Key, and query may have parts of the
// identity.
func Parse(body []byte, key string, query url.Values) (*report.Document, error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	var said outline
	if err := json.Unmarshal(body, &said); err != nil {
		return nil, explain(err)
	}
	run, err := decodeReport(body)
	if err != nil {
		return nil, explain(err)
	}
	if said.NumReads == nil || said.NumWrites == nil || said.NumErrors == nil {
		return nil, errors.New("a report needs numReads, numWrites and numErrors")
	}
	if err := identify(run, query); err != nil {
		return nil, err
	}
	if err := checkCounts(run); err != nil {
		return nil, err
	}
	if run.RunID == "" && run.State == "" {
		run, err = bare(run)
	} else {
		err = check(run, key)
	}
	if err != nil {
		return nil, err
	}
	run.Complete()
	return run, nil
}

// explain rewords an error of JSON's, without quoting the body.
func explain(err error) error {
	if errors.Is(err, errLongList) {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return fmt.Errorf("%s must be of the type %s", field, wrong.Type.Kind())
	} else if ok {
		return errors.New("the body must be one JSON object")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the body is not JSON, at byte %d", syntax.Offset)
	}
	return errors.New("a time is not like 2026-03-01T02:00:00Z")
}

func identify(run *report.Document, query url.Values) (err error) {
	for name, part := range map[string]*string{
		params.TaskID:       &run.TaskID,
		params.ScheduleTime: &run.ScheduleTime,
		params.Sync:         &run.Sync,
		params.AppID:        &run.AppID,
	} {
		*part = strings.ToValidUTF8(cmp.Or(*part, query.Get(name)), "\ufffd")
		if len(*part) > MaxName {
			return fmt.Errorf("%s is longer than the limit of %d bytes", name, MaxName)
		}
	}
	run.ScheduleTime, err = params.NormalScheduleTime(run.ScheduleTime)
	return err
}

// bare makes a run whose id follows from what was said, so that a repeat is the same run.
func bare(said *report.Document) (*report.Document, error) {
	if said.AppID == "" {
		return nil, errors.New("a report needs a runId or, if it is FlinkX's, an appId in the body or the query")
	}
	claim, now := said.Claim(), time.Now().UTC().Truncate(time.Millisecond)
	id := sha256.Sum256(fmt.Appendf(nil, "%q %v", said.Identity, claim))
	run := &report.Document{
		RunID:     hex.EncodeToString(id[:16]),
		Kind:      report.Copy,
		Identity:  said.Identity,
		Origin:    report.Bare,
		State:     report.Finished,
		StartedAt: now,
		EndedAt:   now,
		Ending:    1,
		Totals:    report.Totals{NumReads: claim.NumReads, NumWrites: claim.NumWrites, NumErrors: claim.NumErrors},
	}
	run.JudgeClaim("these are the job's own counts, which it may have taken before all its subtasks had ended")
	return run, nil
}

func check(run *report.Document, key string) error {
	run.RunID = strings.ToLower(run.RunID)
	fits := map[report.State][]report.Verdict{
		report.Running: {""}, report.Finished: {"", report.Verified, report.Balanced, report.Mismatch, report.Failure},
		report.Failed: {"", report.Failure}, report.Canceled: {"", report.Failure},
	}
	switch {
	case !runID.MatchString(run.RunID):
		return errors.New("runId must be 32 hex digits")
	case fits[run.State] == nil:
		return errors.New("state must be RUNNING, FINISHED, FAILED or CANCELED")
	case !slices.Contains(fits[run.State], run.Verdict):
		return fmt.Errorf("a run that is %s cannot have that verdict", run.State)
	case !run.Copies() && run.Kind != report.Verify && run.Kind != report.Repair:
		return errors.New("kind must be copy, verify or repair")
	case run.Version > report.Version:
		return fmt.Errorf("the report has version %d, and this server reads up to %d", run.Version, report.Version)
	case min(run.NumSplits, run.Channels, run.Resumes, run.Ending) < 0 || run.NumSplits > MaxSplits:
		return fmt.Errorf("numSplits, channels, resumes and ending must not be negative, and numSplits has a limit of %d",
			MaxSplits)
	}
	if number, ok := strings.CutPrefix(strings.ToLower(key), run.RunID); ok && run.Ending == 0 && run.State != report.Running {
		run.Ending, _ = strconv.Atoi(strings.TrimLeft(number, "-:/._ "))
	}
	if run.Origin != report.Collected {
		run.Origin, run.OwnReport = report.Reported, nil
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	if run.State == report.Running {
		run.EndedAt = time.Time{}
	} else if run.EndedAt.IsZero() {
		run.EndedAt = now
	}
	run.StartedAt, run.Lost = cmp.Or(run.StartedAt, run.EndedAt, now), false
	run.Pauses = report.LatestPauses(run.Pauses)
	judge(run)
	return nil
}

// judge takes no good verdict on trust that the report's own figures deny.
func judge(run *report.Document) {
	sent, found := run.Fingerprint.Sent, run.Fingerprint.Found
	switch {
	case run.State == report.Running:
	case run.State != report.Finished:
		run.Verdict = report.Failure
	case run.Verdict != "" && !run.Verdict.Good():
	case run.Origin == report.Collected:
		run.JudgeClaim(run.Reason)
	case run.Copies() && run.NumReads-run.NumWrites-run.NumErrors != run.NumFiltered:
		run.Verdict, run.Reason = report.Mismatch, fmt.Sprintf("the report's counts do not balance: %s, %d filtered",
			run.Claim(), run.NumFiltered)
	case run.Copies() && run.Verdict == report.Verified && found != "" && sent != found:
		run.Verdict, run.Reason = report.Mismatch, "the report's fingerprints differ"
	case run.Verdict == "":
		run.Verdict, run.Reason = report.Balanced, "the report gave no verdict"
	}
	if worst := report.Worst(run.Tables); run.Verdict.Good() && worst.Verdict.WorseThan(run.Verdict) {
		run.Verdict = worst.Verdict
		run.Reason = strings.TrimSuffix(fmt.Sprintf("the table %s is %s: %s", worst.Target, worst.Verdict, worst.Reason), ": ")
	}
}

// ParseDetails reads a run's attempts and dirty rows. It fails if an attempt could not be shown.
func ParseDetails(body []byte) (*ledger.Details, error) {
	if err := json.Unmarshal(body, new(detailsOutline)); err != nil {
		return nil, explain(err)
	}
	details := new(ledger.Details)
	if err := json.Unmarshal(body, details); err != nil {
		return nil, explain(err)
	}
	states := []report.State{report.Running, report.Finished, report.Failed, report.Canceled}
	for i := range details.Attempts {
		a := &details.Attempts[i]
		if a.Split < 0 || a.Attempt < 1 || !slices.Contains(states, a.State) {
			return nil, errors.New("an attempt needs a split from 0, a number from 1, and a state")
		}
		if err := checkTotals(&a.Totals); err != nil {
			return nil, err
		}
	}
	for i := range details.Dirty {
		if !slices.Contains([]report.Sending{"", report.SentWhole, report.SentCut}, details.Dirty[i].Sent) {
			return nil, errors.New("a dirty row's sent must be whole or cut")
		}
	}
	return details, nil
}
