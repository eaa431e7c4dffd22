package advice

import (
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// A Site is a server, as the commands that are about it name it.
type Site struct {
	URL string
	// Ledger is its --ledger with any secret hidden, or empty for the default.
	Ledger string
	// Guarded is set if it needs a token.
	Guarded bool
}

// contact starts a command that needs the server's token, if it has one.
func (s Site) contact(words ...string) *shellLine {
	line := new(shellLine)
	if s.Guarded {
		line.words = []string{"WAYBILL_TOKEN=" + line.placeholder("WAYBILL_TOKEN")}
	}
	line.add("waybill")
	line.add(words...)
	line.add("--server", s.URL)
	return line
}

// FirstSteps returns the ways to fill an empty server.
func (s Site) FirstSteps() []Step {
	sample := s.contact("copy", "waybill-sample.csv", "waybill-sample.jsonl").step("Copy a small sample, and see its run here:")
	sample.Command = `printf 'id,name\n1,first\n2,second\n' > waybill-sample.csv && ` + sample.Command

	run := s.contact("run")
	run.addHiding("JOB_FILE", report.Hidden)

	collect := s.contact("collect", "--once")
	collect.add("--flink")
	collect.addHiding("FLINK_URL", report.Hidden)

	post := &shellLine{words: []string{"curl"}}
	if s.Guarded {
		post.words = append(post.words, "-H", "'Authorization: Bearer '"+post.placeholder("WAYBILL_TOKEN"))
	}
	post.add(s.URL+"/api/v1/reports?appId=first", "-d", `{"numReads":91,"numWrites":91,"numErrors":0}`)

	expect := new(shellLine)
	expect.add("waybill", "expect", "add", "--cron", "0 2 * * *")
	expect.addFlag(report.Flag{Name: "task-id", Value: report.Hidden})
	if s.Ledger != "" {
		expect.addFlag(report.Flag{Name: "ledger", Value: s.Ledger})
	}

	return []Step{
		sample,
		run.step("Run a job file of your own, and follow it here:"),
		collect.step("Collect the jobs of a Flink cluster:"),
		post.step("Post counts, as FlinkX does:"),
		expect.step("Then, on the server's machine, say which task should run each night, so that a missing run shows:"),
	}
}

// Acknowledge returns the command that acknowledges a slot's problem.
func (s Site) Acknowledge(slot *board.Slot) Step {
	words := []string{"ack", humanize.ShortID(slot.Document)}
	if slot.RunID == "" {
		words = []string{"ack", "--task-id", slot.TaskID, "--schedule-time", slot.DueAt.Format(time.RFC3339)}
	}
	if slot.RunID == "" && slot.Sync != "" {
		words = append(words, "--sync", slot.Sync)
	}
	line := s.contact(words...)
	line.addFlag(report.Flag{Name: "note", Value: report.Hidden})
	return line.step("This sign-in may only read. With the server's WAYBILL_TOKEN, this acknowledges the problem:")
}
