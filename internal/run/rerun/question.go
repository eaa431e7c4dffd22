package rerun

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/verify"
)

// A QuestionError means that only the user can say what to do with a job's last
// run. No row has been copied.
type QuestionError struct {
	Text string
	// Resumable is set if --resume is an answer. --fresh is one unless Settled is set.
	Resumable bool
	// Repairable is set if a repair is an answer, and Sync if the same command with that sync is.
	Repairable bool   `json:",omitempty"`
	Sync       string `json:",omitempty"`
	// Removes is set if --fresh would remove rows that it does not read again.
	Removes bool `json:",omitempty"`
	// Settled is set if there is nothing to choose, as the command is not needed or is not the right one.
	Settled bool `json:",omitempty"`
}

func (e *QuestionError) Error() string { return e.Text }

// Question words a choice that stops.
func (ins *Inspector) Question(l *LastRun, choice Choice) error {
	written := humanize.Rows(l.written)
	rows := fmt.Sprintf("It is known to have written %s, but waybill cannot tell how many are in the target.", written)
	switch p := l.presence(); {
	case p.Spare > 0:
		rows = fmt.Sprintf("It wrote %s, and none is in the target with the same values. "+
			"The table has no key, so %s of its rows may be this run's rows with updated values.",
			written, humanize.Count(p.Spare))
	case p.Altered:
		rows = fmt.Sprintf("It wrote %s, and some of the values have changed since.", written)
	case p.Share != verify.Unknown && p.Rows >= 0 || l.written == 0 && l.deliveries != nil:
		rows = fmt.Sprintf("It wrote %s, and the target has %s of them.", written, humanize.Count(p.Rows))
		if l.note != "" {
			rows = fmt.Sprintf("It wrote %s, and the target had %s of them after preSql.", written, humanize.Count(p.Rows))
		}
	}
	ending := "did not succeed"
	if l.Past != nil && l.Past.Run.Verdict.Good() {
		ending = "has finished"
	}
	return &QuestionError{
		Text: strings.TrimSpace(fmt.Sprintf("%s of this job %s, and nothing was copied now, because %s.\n%s %s",
			l.Name(), ending, choice.Why, rows, l.note)),
		Resumable:  choice.Action == Ask,
		Repairable: choice.Action == Repair && !ins.Job.Effects().Stages(),
		Sync:       l.sync,
	}
}
