package board

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A Status is the worst that can be said of a slot.
type Status string

// The statuses.
const (
	Missing  Status = "missing"
	Failed   Status = "failed"
	Mismatch Status = "mismatch"
	// Hung is a live run that has got no further for far longer than its job usually takes, or a follower that is behind.
	Hung  Status = "hung"
	Dirty Status = "dirty"
	// Unusual is a row count that is far from the job's recent ones.
	Unusual Status = "unusual"
	// Doubtful is a run with a warning, or a Flink job whose counts are inexact or differ from its own report.
	Doubtful Status = "doubtful"
	Running  Status = "running"
	OK       Status = "ok"
)

// Statuses has the worst first.
var Statuses = []Status{Missing, Failed, Mismatch, Hung, Dirty, Unusual, Doubtful, Running, OK}

// Bad reports whether some rows did not arrive, or may not have.
func (s Status) Bad() bool { return s == Missing || s == Failed || s == Mismatch || s == Dirty }

// Serious reports whether someone should act.
func (s Status) Serious() bool { return s.Bad() || s == Hung }

// Problem reports whether someone should look.
func (s Status) Problem() bool { return s != Running && s != OK }

// A Slot is one time at which a job ran or should have, with the last run that was for it.
type Slot struct {
	// Document has no run id if the run never came.
	*report.Document
	// Date is that of its board.
	Date  string    `json:"date"`
	DueAt time.Time `json:"dueAt"`
	// Table tells it from the other slots of its job, if the job's name does not.
	Table  string `json:"table,omitempty"`
	Status Status `json:"status"`
	// Open is set if it has a problem that has been neither fixed nor acknowledged.
	Open bool `json:"open"`
	Resolution
	// Problems says in words each thing that is wrong.
	Problems []string `json:"problems"`
	// Superseded has the ids of the slot's earlier runs.
	Superseded []string `json:"superseded"`
	// Usual is set if the run read far more or fewer rows than this.
	Usual *Range `json:"usualRows,omitempty"`

	hung bool
}

// Of judges a run on its own, as if it had just ended. [Calendar.JudgeOne] knows what has happened since.
func Of(run *report.Document) *Slot {
	s := &Slot{Document: run, DueAt: run.Due()}
	s.judge()
	return s
}

// Name says which job it is.
func (s *Slot) Name() string {
	return cmp.Or(s.Of().Name(), s.AppID, "run "+humanize.ShortID(s.Document))
}

// Briefly returns the slot with only the brief of its run.
func (s *Slot) Briefly() *Slot {
	brief := *s
	brief.Document = s.Brief()
	if brief.Status != "" { // a run that is still awaited has none
		brief.judge()
	}
	return &brief
}

// Title is the name with any table.
func (s *Slot) Title() string {
	if s.Table == "" {
		return s.Name()
	}
	return s.Name() + " (" + s.Table + ")"
}

// Remarks returns the problems, and then what has become of them.
func (s *Slot) Remarks() []string { return slices.Concat(s.Problems, s.Resolution.Remarks()) }

func (s *Slot) judge() {
	s.findProblems()
	s.Open = s.Status.Problem() && !s.Closed()
}

func (s *Slot) findProblems() {
	s.Status, s.Problems = "", []string{}
	note := func(status Status, problem string) {
		s.Status, s.Problems = cmp.Or(s.Status, status), append(s.Problems, problem)
	}
	switch {
	case s.State == report.Running && s.Following != nil && s.Behind != "":
		note(Hung, s.Behind)
		return
	case s.State == report.Running && s.hung:
		note(Hung, "it is still running, but has got no further for "+humanize.Duration(time.Since(s.ProgressedAt)))
		return
	case s.State == report.Running:
		s.Status = Running
		return
	case s.Verdict == report.Missing:
		note(Missing, s.Reason)
	case s.Verdict == report.Mismatch:
		note(Mismatch, cmp.Or(s.Reason, "the counts or the content disagree"))
	case !s.Verdict.Good():
		note(Failed, cmp.Or(s.Error, "the run did not finish"))
	}
	if s.NumErrors > 0 {
		note(Dirty, humanize.RowsAre(s.NumErrors)+" dirty and not written")
	}
	if s.Usual != nil {
		note(Unusual, fmt.Sprintf("it read %s, where recent runs read %s", humanize.Rows(s.NumReads), s.Usual))
	}
	for _, warning := range s.Warnings {
		note(Doubtful, warning)
	}
	if s.Inexact != "" {
		note(Doubtful, "the counts are inexact: "+s.Inexact)
	}
	if s.Disputed() {
		note(Doubtful, fmt.Sprintf("the job reported %s, but the cluster's totals are %s",
			humanize.Claim(*s.OwnReport), humanize.Claim(s.Claim())))
	}
	s.Status = cmp.Or(s.Status, OK)
}
