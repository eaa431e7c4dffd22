package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// A step is a command to type where the job runs, and why.
type step struct{ Why, Command string }

func nextSteps(s *board.Slot) (steps []step) {
	id := humanize.ShortID(s.Document)
	switch {
	case s.Origin.Flink():
		return []step{{
			"Flink's counters cannot show what the target holds. Compare both ends, with the same job file:",
			"waybill verify JOB.json",
		}}
	case s.State == report.Running:
		return []step{{"Follow it in a terminal:", "waybill show " + id + " --watch"}}
	case s.Verdict == report.Mismatch:
		steps = []step{{"List the rows that differ; add --repair to fix them:", "waybill diff " + jobWords(s.Document)}}
	case s.Status == board.Failed && s.Copies():
		steps = []step{{"Once the cause is put right, run the same command again. No row is copied twice.", again(s.Document)}}
	case s.Status == board.Unusual:
		steps = []step{{
			"If the source has changed since, this shows what the target lacks:",
			"waybill diff " + jobWords(s.Document),
		}}
	case s.Verdict == report.Verified && s.Copies() && s.NumErrors == 0 && len(s.Warnings) == 0:
		steps = []step{{
			"Nothing needs doing. To check later that the target still has these rows:", "waybill verify --run " + id,
		}}
	case s.NumErrors == 0:
		steps = []step{{"Compare both ends as they are now:", "waybill verify " + jobWords(s.Document)}}
	}
	if s.NumErrors > 0 {
		steps = append(steps, step{
			"Save the dirty rows, to correct and load with waybill copy:", "waybill dirty " + id + " --csv --raw > rows.csv",
		})
	}
	return steps
}

// jobWords gives ... for each parameter's value, which is not kept.
func jobWords(run *report.Document) string {
	file := cmp.Or(run.JobFile, run.Job)
	if file == "" {
		return "FROM TO"
	}
	words := []string{humanize.ShellWord(file)}
	for _, name := range run.Parameters {
		if !slices.Contains([]string{params.TaskID, params.ScheduleTime, params.Sync, params.AppID, params.ReportPath}, name) {
			words = append(words, "-p", humanize.ShellWord(name+"=..."))
		}
	}
	return strings.Join(words, " ")
}

func again(run *report.Document) string {
	command := "waybill run " + jobWords(run)
	if run.JobFile == "" && run.Job == "" {
		command = "waybill copy FROM TO"
	}
	for _, flag := range [][2]string{{"--task-id", run.TaskID}, {"--schedule-time", run.ScheduleTime}, {"--sync", run.Sync}} {
		if flag[1] != "" {
			command += " " + flag[0] + " " + humanize.ShellWord(flag[1])
		}
	}
	return command
}
