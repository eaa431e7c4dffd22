package advice_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
)

// failure takes the flags as NAME=VALUE.
func failure(command string, arguments []string, flags ...string) *report.Document {
	v := &report.Invocation{Command: command, Arguments: arguments}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		v.Flags = append(v.Flags, report.Flag{Name: name, Value: value})
	}
	return &report.Document{RunID: "0123456789", State: report.Failed, Verdict: report.Failure, Invocation: v, Work: "w"}
}

func commandsFor(run *report.Document) (commands []string) {
	for _, step := range advice.For(board.Of(run)) {
		if step.Command != "" {
			commands = append(commands, step.Command)
		}
	}
	return commands
}

func TestWhatIsHiddenGetsANamedPlaceholder(t *testing.T) {
	for want, run := range map[string]*report.Document{
		`run j -p a.b="${PARAM_a_b?}" -p a-b="${PARAM_a_b_2?}"`: failure("run", []string{"j"}, "param=a.b=***", "param=a-b=***"),
		`run j -p day="${PARAM_day?}"`:                          failure("run", []string{"j"}, "param=day=a value"),
		`run "${JOB_FILE?}" --report-path "${REPORT_PATH?}"`:    failure("run", []string{"***"}, "report-path=***"),
		`copy mysql://u:"${FROM_PASSWORD?}"@db 's3://b?token='"${TO_TOKEN?}"`: failure(
			"copy", []string{"mysql://u:***@db", "s3://b?token=***"}),
	} {
		if got := commandsFor(run); !slices.Equal(got, []string{"waybill " + want + " --after 01234567"}) {
			t.Errorf("\n got %q\nwant waybill %s", got, want)
		}
	}
}

func TestAReportChoosesNoOtherCommandFlagOrLedger(t *testing.T) {
	ends := []string{"--fresh", "b"}
	for want, run := range map[string]*report.Document{
		"":                                 failure("prune", ends),
		"waybill copy ./--fresh b --after": failure("copy", ends, "fresh=true", "resume=true", "after=x", "strict=--fresh", "x y=1"),
		"waybill diff ./--fresh b --after": failure("diff", ends, "repair=true", "delete-extra=true"),
		`waybill run k --ledger "${LEDGER?}" --after`: failure("run", []string{"k"}, "ledger=@warehouse"),
		`waybill run j --ledger "${LEDGER?}" --after`: failure("run", []string{"j"}, "ledger=x.db", "ledger=postgres://other/db"),
	} {
		run.Origin = report.Reported
		if got := strings.TrimSuffix(strings.Join(commandsFor(run), "\n"), " 01234567"); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	if got := commandsFor(failure("run", []string{strings.Repeat("j", 1<<20)})); got != nil {
		t.Errorf("a command of %d bytes is printed", len(got[0]))
	}
}

func TestAShellGivesWaybillEachTextAsItWas(t *testing.T) {
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("a '\"`$(){}\\;&|<>!#~=^%\n\t\r\x1b\u202e订")), 1, 12, -1)
	script, want := `waybill() { printf '%s\0' "$@"; }`, []string{}
	for seed := range 300 {
		text := texts.Example(seed)
		run := failure("copy", []string{text, "b"}, "where="+text)
		run.TaskID = text
		command := commandsFor(run)[0]
		if strings.ContainsAny(command, "\n\t\r\x1b\u202e") {
			t.Errorf("a terminal would act on %q", command)
		}
		script = strings.Join([]string{script, command}, "\n")
		want = append(want, "copy", text, "b", "--where", text, "--task-id", text, "--after", "01234567")
	}
	output, err := exec.CommandContext(t.Context(), "bash", "-c", script).Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, want) {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
}

func TestNoCommandRepeatsARunThatAnotherHasFollowed(t *testing.T) {
	slot := board.Of(failure("run", []string{"j"}))
	slot.FollowedBy = "fedcba9876"
	if steps := advice.For(slot); len(steps) != 1 || steps[0].Command != "" || !strings.Contains(steps[0].Why, "fedcba98") {
		t.Errorf("the advice is %+v", steps)
	}
}

func TestNoCommandRepeatsAJobThatCouldNotBeRead(t *testing.T) {
	run := failure("run", []string{"j"}, "param=table=***")
	run.Work = ""
	if got := commandsFor(run); got != nil {
		t.Errorf("the commands are %q", got)
	}
}
