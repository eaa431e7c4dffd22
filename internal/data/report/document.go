// Package report defines what waybill says about a run: the run document that is
// printed, stored and sent, and the dirty rows.
package report

import (
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/counters"
)

// Version numbers the run document. Fields are added without changing it.
const Version = 1

// A State is how far a run is, in Flink's words.
type State string

// The states.
const (
	Running  State = "RUNNING"
	Finished State = "FINISHED"
	Failed   State = "FAILED"
	Canceled State = "CANCELED"
)

// A Verdict says whether a run's rows arrived. It is empty while the run is live.
type Verdict string

// The verdicts.
const (
	// Verified means that the counts balance and the target's content matches.
	Verified Verdict = "VERIFIED"
	// Balanced means that the counts balance and content was not judged.
	Balanced Verdict = "BALANCED"
	// Mismatch means that the run finished, and counts or content disagree.
	Mismatch Verdict = "MISMATCH"
	// Failure means that the run did not finish, or passed its error limit.
	Failure Verdict = "FAILED"
	// Missing means that an expected run never came. No run has it.
	Missing Verdict = "MISSING"
)

// Verdicts lists them.
var Verdicts = []Verdict{Verified, Balanced, Mismatch, Failure, Missing}

// Good reports whether a run may publish its files and execute postSql.
func (v Verdict) Good() bool { return v == Verified || v == Balanced }

// An Identity ties a run to the scheduled work that made it. Each part is optional.
type Identity struct {
	TaskID string `json:"taskId"`
	// ScheduleTime is RFC 3339, in UTC.
	ScheduleTime string `json:"scheduleTime"`
	Sync         string `json:"sync"`
	AppID        string `json:"appId"`
}

// A Job is what the runs of one copy share, from one schedule time to the next.
type Job struct {
	TaskID string `json:"taskId"`
	Sync   string `json:"sync"`
}

// Name is empty for the runs that have neither part.
func (j Job) Name() string { return strings.Trim(j.TaskID+" / "+j.Sync, " /") }

// Of returns the job that a run is of.
func (id Identity) Of() Job { return Job{id.TaskID, id.Sync} }

// A Document is everything that is known of a run. docs/reference/runs.md describes it.
type Document struct {
	RunID string `json:"runId"`
	Kind  Kind   `json:"kind,omitempty"`
	Identity
	State   State   `json:"state"`
	Verdict Verdict `json:"verdict"`
	// Error says why a run failed, and Reason why a finished one is not verified.
	Error  string `json:"error"`
	Reason string `json:"reason"`
	// Warnings are what a person should look into, whatever the verdict.
	Warnings []string `json:"warnings,omitempty"`

	// Origin is set on a run that was made elsewhere than on this ledger.
	Origin Origin `json:"origin,omitempty"`
	// Inexact, if set, says why a Flink job's counts cannot be relied on.
	Inexact string `json:"inexact,omitempty"`
	// OwnReport is what a job that was collected from a cluster said of itself.
	OwnReport *Claim `json:"ownReport,omitempty"`

	// Lost is set on a run that FAILED by its process dying or freezing, unrecorded.
	Lost bool `json:"lost,omitempty"`
	// OverErrorLimit is set on a run that FAILED for its dirty rows.
	OverErrorLimit bool `json:"overErrorLimit,omitempty"`
	// Staged is set while the rows that count as written are in files that are not published.
	Staged bool `json:"staged,omitempty"`

	Totals
	// Following is set on the run of a follower.
	*Following
	Fingerprint       Fingerprint      `json:"fingerprint"`
	UnverifiedColumns []string         `json:"unverifiedColumns"`
	AlteredColumns    map[string]int64 `json:"alteredColumns"`

	// Tables has one entry for each source table, query or set of files, once a copy has ended.
	Tables    []Table    `json:"tables,omitempty"`
	NotCopied []Omission `json:"notCopied,omitempty"`
	// Comparison is set by a verify, a repair and some mismatches. Checks is the run that a verify checked.
	Comparison *Comparison   `json:"comparison,omitempty"`
	Repair     *RepairResult `json:"repair,omitempty"`
	Checks     string        `json:"checks,omitempty"`

	Job string `json:"job"`
	// JobFile is Job as an absolute path, if it is a file.
	JobFile string `json:"jobFile,omitempty"`
	// Invocation is the command that made the run, if a command did.
	Invocation *Invocation `json:"invocation,omitempty"`
	// Work is the same for the runs that read the same selection of rows into the same place.
	Work string `json:"work,omitempty"`
	// After is the run that the command named with --after.
	After string `json:"after,omitempty"`
	// Columns are those written. Of several tables, they are the first's.
	Columns []string `json:"columns,omitempty"`
	Dialect string   `json:"dialect"`
	// Parameters has only the names, since a value may be a password.
	Parameters []string `json:"parameters"`
	Source     string   `json:"source"`
	Target     string   `json:"target"`
	// ReportPath has no password.
	ReportPath string `json:"reportPath,omitempty"`
	// NumSplits and Channels are 0 until the run has been planned.
	NumSplits int `json:"numSplits"`
	Channels  int `json:"channels"`
	// SplitsLeft, while the run is live, is how many are not finished.
	SplitsLeft int `json:"splitsLeft,omitempty"`
	// Expected, while the run is live, is a guess at how many rows it will read.
	Expected int64 `json:"expectedRows,omitempty"`
	// Steps, while the run is live, changes with the work that its counts do not show, such as reading rows back.
	Steps int64 `json:"steps,omitempty"`
	// ProgressedAt, while the run is live, is when the ledger last saw it get any further.
	ProgressedAt time.Time `json:"progressedAt,omitzero"`
	StartedAt    time.Time `json:"startedAt,omitzero"`
	ResumedAt    time.Time `json:"resumedAt,omitzero"`
	EndedAt      time.Time `json:"endedAt,omitzero"`
	// Position is set on an incremental run.
	Position *Position `json:"position,omitempty"`
	// Workflow is the run id in Temporal of the workflow that led it last.
	Workflow string `json:"workflow,omitempty"`
	// Resumes counts the processes that have taken the run up after its first.
	Resumes int `json:"resumes"`
	// Pauses lacks those that the resuming process's ledger knew nothing of.
	Pauses []Pause `json:"pauses,omitempty"`
	// Ending counts the times that the run has ended. The latest report wins.
	Ending  int `json:"ending"`
	Version int `json:"version"`
}

// A Position is the values of a column between which an incremental run reads. Each is
// empty if there is none. Of several tables, they are the first's.
type Position struct {
	Column string `json:"column"`
	Start  string `json:"start"`
	End    string `json:"end"`
}

// A Fingerprint is the sum of the rows sent and, if they were read back, of those found.
type Fingerprint struct {
	Sent    string `json:"sent"`
	Found   string `json:"found"`
	Version int    `json:"version"`
}

// SetTotals fills in every count from a run's totals.
func (d *Document) SetTotals(totals accumulator.Snapshot, secrets *secret.Scrubber) {
	d.Totals, d.AlteredColumns = TotalsOf(totals, secrets), counters.AlteredColumns(totals)
	if counts := counters.Of(totals); d.Copies() && d.Following == nil {
		d.Fingerprint.Sent = counts.Sent.String()
	}
}

// Due returns the schedule time or, without one, the start.
func (d *Document) Due() time.Time {
	if at, err := time.Parse(time.RFC3339Nano, d.ScheduleTime); err == nil {
		return at
	}
	return d.StartedAt
}

// IdempotencyKey is the same each time that one ending of a run is reported.
func (d *Document) IdempotencyKey() string { return d.RunID + "-" + strconv.Itoa(d.Ending) }
