package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/run/audit"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// withAnswers adds the commands that answer a question. Only here may --fresh be one, as the target has just been read.
func (a *app) withAnswers(question *rerun.QuestionError) error {
	if question.Settled {
		return question
	}
	command, _ := advice.Repeat(a.invocation())                                   // it is one that is running
	for _, name := range []string{"json", "verbose", "log-level", "log-format"} { // whoever reads this output reads the answer's
		if flag := a.command.Flag(name); flag.Changed {
			command = command.With(name, flag.Value.String())
		}
	}
	var steps []advice.Step
	switch {
	case question.Sync != "":
		steps = append(steps, command.With("sync", question.Sync).Step("To go on from where it stopped:"))
	case question.Repairable:
		steps = append(steps, command.As("diff").On("repair").Step("To write only the rows that are missing or differ:"))
	case question.Resumable:
		steps = append(steps, command.On("resume").Step("To go on from where it stopped:"))
	}
	fresh := "To copy every row again, adding to those in the target unless you delete them first:"
	if question.Removes {
		fresh = "To run it all the same, and lose the rows that it removes:"
	}
	return withSteps(question, append(steps, command.On("fresh").Step(fresh))...)
}

// withJobToRunFirst adds the job's own command to the error of a repair that must wait for it.
func (a *app) withJobToRunFirst(err error) error {
	first, ok := errors.AsType[*audit.RunFirstError](err)
	if !ok {
		return err
	}
	command, _ := advice.Repeat(a.invocation()) // it is one that is running
	return withSteps(err, command.AsCopy().Of(first.Identity).Step("Run the job first:"))
}

func withSteps(err error, steps ...advice.Step) error {
	var text strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&text, "\n%s\n  %s", step.Why, step.Command)
	}
	if hint := steps[0].Hint(); hint != "" {
		text.WriteString("\n" + hint)
	}
	return fmt.Errorf("%w%s", err, text.String())
}
