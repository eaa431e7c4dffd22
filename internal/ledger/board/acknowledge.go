package board

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// MaxNote is the most characters in the note of an acknowledgement.
const MaxNote = 2000

// ErrNotAcknowledged is the cause of a refusal that is the request's own fault.
var ErrNotAcknowledged = errors.New("nothing was acknowledged")

// A Request asks to acknowledge the problem of a run or, without a RunID, the missing run of a task at a time.
type Request struct {
	RunID string `json:"runId,omitempty"`
	report.Job
	ScheduleTime string `json:"scheduleTime,omitempty"`
	Note         string `json:"note"`
	// Status, if set, is the one that the sender saw. Any other is a problem that they may not know of.
	Status Status `json:"status,omitempty"`
}

func refused(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotAcknowledged, fmt.Sprintf(format, args...))
}

// Acknowledge closes a problem, and returns its slot. A problem that is closed already only gains the note.
func (c Calendar) Acknowledge(ctx context.Context, request *Request) (*Slot, error) {
	note := strings.TrimSpace(strings.ToValidUTF8(request.Note, "\ufffd"))
	if note == "" || utf8.RuneCountInString(note) > MaxNote {
		return nil, refused("a note of up to %d characters must say what was done", MaxNote)
	}
	slot, err := c.named(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case !slot.Status.Problem():
		return nil, refused("the status of %s is %s, which is no problem", slot.Title(), slot.Status)
	case request.Status != "" && request.Status != slot.Status:
		return nil, refused("the status of %s has changed to %s", slot.Title(), slot.Status)
	}
	slot.Acknowledgement = &ledger.Acknowledgement{
		Note:    note,
		At:      time.Now().UTC().Truncate(time.Millisecond),
		Status:  string(slot.Status),
		Resumes: slot.Resumes,
	}
	slot = slot.Briefly()
	slot.Complete()
	return slot, c.Ledger.Acknowledge(ctx, subjectOf(slot.RunID, slot.Of(), slot.DueAt), slot.Acknowledgement)
}

func (c Calendar) named(ctx context.Context, request *Request) (*Slot, error) {
	switch byTime := request.Job != (report.Job{}) || request.ScheduleTime != ""; {
	case request.RunID != "" && byTime, request.RunID == "" && (request.TaskID == "" || request.ScheduleTime == ""):
		return nil, refused("name either a run, or the task and the schedule time of a missing one")
	case byTime:
		return c.FindMissing(ctx, request.Job, request.ScheduleTime)
	}
	run, err := c.Ledger.Run(ctx, request.RunID)
	if err != nil {
		return nil, err
	}
	return c.JudgeOne(ctx, run)
}

// FindMissing finds the one missing run of a task at a time. A date will do, and the sync may be left out, if only one fits.
// If none does, or several, the cause of its error is [ErrNotAcknowledged].
func (c Calendar) FindMissing(ctx context.Context, job report.Job, when string) (*Slot, error) {
	normal, err := params.NormalScheduleTime(when)
	if err != nil {
		return nil, refused("%v", err)
	}
	wanted := &report.Document{Identity: report.Identity{ScheduleTime: normal}}
	var exact, sameDate []*Line
	for _, date := range datesAround(wanted.Due()) {
		b, err := c.load(ctx, date, ledger.Scope{TaskID: &job.TaskID})
		if err != nil {
			return nil, err
		}
		for _, line := range b.Lines {
			switch {
			case line.Status != Missing || job.Sync != "" && line.Sync != job.Sync:
			case line.DueAt.Equal(wanted.Due()):
				exact = append(exact, line)
			case date.Equal(wanted.Due()):
				sameDate = append(sameDate, line)
			}
		}
	}
	lines := exact
	if lines == nil {
		lines = sameDate
	}
	if own := slices.DeleteFunc(slices.Clone(lines), func(l *Line) bool { return l.Sync != job.Sync }); len(own) > 0 {
		lines = own
	}
	switch len(lines) {
	case 0:
		return nil, refused("no run of %s is missing at %s", job.Name(), normal)
	case 1:
		return lines[0].slot(lines[0].absentRun()), nil
	}
	return nil, refused("%d runs of %s are missing then; give the sync and the exact time", len(lines), job.Name())
}

func subjectOf(runID string, job report.Job, due time.Time) string {
	if runID != "" {
		return runID
	}
	return fmt.Sprintf("missing %d %s\n%s", due.Unix(), job.TaskID, job.Sync)
}

func (l *Line) subject() string { return subjectOf(l.RunID, l.Job, l.DueAt) }

// acknowledgementOf returns the last one that is of the problem which a line has now, or nil.
func (c Calendar) acknowledgementOf(ctx context.Context, line *Line, run *report.Document) (*ledger.Acknowledgement, error) {
	all, err := c.Ledger.Acknowledgements(ctx, line.subject())
	for _, a := range slices.Backward(all) {
		sameStall := !a.At.Before(run.ProgressedAt)
		if a.Status == string(line.Status) && a.Resumes == run.Resumes && sameStall {
			return &a, nil
		}
	}
	return nil, err
}
