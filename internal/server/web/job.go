package web

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
	"github.com/waybill-sync/waybill/internal/server"
)

const chartedRuns, exportedRuns = 60, 10_000

type jobPage struct {
	page
	Job      report.Job
	Schedule *schedule.Schedule
	NextRun  time.Time
	Slots    []*board.Slot
	Charts   []*chart
	// Missing is the missing run that a link has named, or else the last that is open. It has no page of its own.
	Missing     *board.Slot
	Acknowledge *acknowledgeForm
}

func (p *Pages) job(w http.ResponseWriter, r *http.Request) (err error) {
	query, limit := r.URL.Query(), chartedRuns
	view := &jobPage{Job: report.Job{TaskID: query.Get("task"), Sync: query.Get("sync")}}
	export := query.Get("format") == "csv"
	if export {
		limit = exportedRuns
	}
	view.Slots, err = p.History(r.Context(), view.Job, limit)
	if err == nil {
		view.Schedule, err = p.Schedule(r.Context(), view.Job)
	}
	switch {
	case err != nil:
		return err
	case export:
		server.DownloadForSpreadsheet(w, "waybill-job.csv")
		server.AbortOn(board.WriteCSV(w, func(yield func(*board.Slot, error) bool) {
			for _, slot := range view.Slots {
				if !yield(slot, nil) {
					return
				}
			}
		}))
		return nil
	case len(view.Slots) == 0 && view.Schedule == nil:
		return &problem{status: http.StatusNotFound, Heading: "There is no such job", Detail: "No run has that task and name."}
	case view.Schedule != nil:
		view.NextRun = view.Schedule.Next(time.Now())
	}
	view.Title, view.Refresh = view.Job.Name(), 5
	view.Missing, err = p.missingRun(r, view)
	if err != nil {
		return err
	}
	if view.Missing != nil {
		view.Acknowledge = p.formFor(r, view.Missing)
	}
	copies := slices.DeleteFunc(slices.Clone(view.Slots), func(s *board.Slot) bool { return !s.Copies() })
	slices.Reverse(copies)
	if len(copies) > 0 {
		view.Charts = []*chart{
			newChart("Rows written", copies, countScale, func(s *board.Slot) float64 {
				return float64(s.NumWrites)
			}, func(n float64) string { return humanize.Count(int64(n)) }),
			newChart("Duration", copies, secondsScale, seconds, spellSeconds),
		}
	}
	p.render(w, http.StatusOK, "job", view)
	return nil
}

func (p *Pages) missingRun(r *http.Request, view *jobPage) (*board.Slot, error) {
	if due := r.URL.Query().Get("due"); due != "" {
		slot, err := p.FindMissing(r.Context(), view.Job, due)
		if errors.Is(err, board.ErrNotAcknowledged) { // it has come since, or is not missing yet
			return nil, nil
		}
		return slot, err
	}
	for _, slot := range view.Slots {
		if slot.Status == board.Missing && slot.Open {
			return slot, nil
		}
	}
	return nil, nil
}

func seconds(s *board.Slot) float64 {
	if s.State == report.Running {
		return time.Since(s.StartedAt).Seconds()
	}
	return s.EndedAt.Sub(s.StartedAt).Seconds()
}

func spellSeconds(n float64) string {
	d := time.Duration(n * float64(time.Second))
	if d >= time.Minute {
		return schedule.Duration{Duration: d.Round(time.Second)}.String()
	}
	return humanize.Duration(d)
}
