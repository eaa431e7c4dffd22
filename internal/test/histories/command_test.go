package histories

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// A command is what the user types.
type command struct {
	args  []string
	crash crash
	// isAnswer is set if waybill has just offered it.
	isAnswer bool
}

func (c command) has(flag string) bool { return slices.Contains(c.args, flag) }

func (c command) repairs() bool { return c.has("--repair") }

// A crash is a point at which a process is killed, and on which pass.
type crash struct {
	point string
	pass  int
}

// A document is what waybill claims of a run.
type document struct {
	RunID, Kind, ScheduleTime, State, Verdict, Reason, Error string
	NumReads, NumWrites, NumErrors, NumFiltered              int
	Resumes, Ending                                          int
	Warnings                                                 []string
}

// An event is what the test saw of a command, or of one of its runs if it made two.
type event struct {
	command
	slot
	// source has the rows that meet the job's condition. before and after are the target's.
	source        []row
	before, after []heldRow

	// killedAt is empty unless the process was killed. paused is set if it has yet to end.
	killedAt string
	paused   bool
	exit     int
	output   string
	// document is that of the run which was printed or worked on, if there is one.
	document *document
}

func (h *history) execute(c command) error {
	if i := slices.Index(c.args, "--sync"); i >= 0 {
		h.sync = c.args[i+1]
	}
	text := h.jobFile(h.night)
	h.check(os.WriteFile(h.path(h.job.name+".json"), text, 0o600))

	e := event{command: c, slot: slot{cmp.Or(h.sync, h.job.name), h.night}}
	e.source = valuesOf(h.source.read(h.job.where(h.night)))
	e.before = h.target.read("")
	h.note("job:    %s\nsource: %v\ntarget: %v", text, e.source, e.before)

	var crashSetting string
	if h.model.owesAnotherNight(e.slot) && !c.repairs() {
		crashSetting = "freeze reported 1" // to see the target between the two runs
	} else if c.crash.point != "" {
		crashSetting = fmt.Sprintf("kill %s %d", c.crash.point, c.crash.pass)
	}
	h.note("\n$ WAYBILL_CRASH=%q waybill %s", crashSetting, strings.Join(c.args, " "))
	h.totals.add("commands")

	p := h.start(c.args, crashSetting)
	status := p.wait()
	var wrong error
	if status.Stopped() {
		wrong = h.observe(e, p, status)
		e.before = h.target.read("")
		e.command = command{}
		status = p.thaw()
	}
	return cmp.Or(wrong, h.observe(e, p, status))
}

// observe completes an event, and has the model judge it.
func (h *history) observe(e event, p *process, status syscall.WaitStatus) error {
	e.paused = status.Stopped()
	e.exit = status.ExitStatus()
	e.output = p.output("stderr")
	if status.Signaled() && status.Signal() == syscall.SIGKILL {
		e.killedAt = e.crash.point
		h.totals.add("kills")
		h.totals.add("kills at " + e.killedAt)
		for _, db := range h.databases {
			db.awaitOthers()
		}
	}
	if e.paused || e.killedAt != "" {
		e.document = h.runAtWork()
	} else {
		h.readResult(&e, p.output("stdout"))
	}
	h.claimFiles(e.document)
	e.after = h.target.read("")
	h.answers = answersIn(&e)
	h.note("%sexit %d, paused %t, killed at %q: %+v", e.output, e.exit, e.paused, e.killedAt, e.document)
	h.note("target: %v\n", e.after)

	outcome, owner, err := h.model.judge(&e)
	h.totals.add("outcome: " + outcome)
	h.target.claim(owner)
	return err
}

// claimFiles goes by their names, since one run may publish another's files.
func (h *history) claimFiles(current *document) {
	f, ok := h.target.(*folder)
	if !ok || current == nil {
		return
	}
	for _, r := range h.model.runs {
		for _, name := range f.visible() {
			if r.last.RunID != current.RunID && strings.Contains(name, "__"+r.last.RunID[:8]) {
				f.owners[name] = r.number
			}
		}
	}
}

func (h *history) readResult(e *event, stdout string) {
	var d document
	if err := json.Unmarshal([]byte(stdout), &d); err == nil && d.RunID != "" {
		e.document = &d
		return
	}
	e.output += cmp.Or(d.Error, stdout) + "\n"
}

// runAtWork asks the ledger which run a process that printed nothing had begun or taken up.
func (h *history) runAtWork() *document {
	ledger := openSQLite(h.t, h.path("ledger.db"))
	defer ledger.sql.Close()
	for _, text := range ledger.lines("SELECT document FROM runs ORDER BY rowid DESC") {
		d := new(document)
		h.check(json.Unmarshal([]byte(text), d))
		if h.model.isNews(d) {
			return d
		}
	}
	return nil
}

var offeredCommand = regexp.MustCompile(`(?m)^\s+waybill ((?:run|diff) .*)$`)

// answersIn returns the commands that a question offers.
func answersIn(e *event) (answers [][]string) {
	if e.exit != exitQuestion || e.repairs() {
		return nil
	}
	for _, match := range offeredCommand.FindAllStringSubmatch(e.output, -1) {
		args := strings.Fields(strings.ReplaceAll(match[1], "'", ""))
		if !slices.ContainsFunc(answers, func(other []string) bool { return slices.Equal(args, other) }) {
			answers = append(answers, args)
		}
	}
	return answers
}
