package board

import (
	"cmp"
	"fmt"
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
	Dirty    Status = "dirty"
	// Unusual is a row count that is far from the job's recent ones.
	Unusual Status = "unusual"
	// Doubtful is a run with a warning, or a Flink job whose counts are inexact or differ from its own report.
	Doubtful Status = "doubtful"
	Running  Status = "running"
	OK       Status = "ok"
)

// Statuses has the worst first.
var Statuses = []Status{Missing, Failed, Mismatch, Dirty, Unusual, Doubtful, Running, OK}

// Bad reports whether some rows did not arrive, or may not have.
func (s Status) Bad() bool { return s == Missing || s == Failed || s == Mismatch || s == Dirty }

// Problem reports whether someone should look.
func (s Status) Problem() bool { return s != Running && s != OK }

// A Slot is one time at which a job ran or should have, with the last run that was for it.
type Slot struct {
	// Document has no run id if the run never came.
	*report.Document
	DueAt  time.Time `json:"dueAt"`
	Status Status    `json:"status"`
	// Problems says in words each thing that is wrong.
	Problems []string `json:"problems"`
	// Superseded has the ids of the slot's earlier runs.
	Superseded []string `json:"superseded"`
	// Usual is set if the run read far more or fewer rows than this.
	Usual *Range `json:"usualRows,omitempty"`
}

// Of judges one run on its own.
func Of(run *report.Document) *Slot {
	s := &Slot{Document: run, DueAt: run.Due()}
	s.judge()
	return s
}

// Name says which job it is.
func (s *Slot) Name() string {
	return cmp.Or(s.Of().Name(), s.AppID, "run "+humanize.ShortID(s.Document))
}

func (s *Slot) judge() {
	s.Status, s.Problems = "", []string{}
	note := func(status Status, problem string) {
		s.Status, s.Problems = cmp.Or(s.Status, status), append(s.Problems, problem)
	}
	switch {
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
