package rerun

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/verify"
)

// A QuestionError means that only the user can say what to do with a job's last
// run. No row has been copied.
type QuestionError struct {
	Text string
	// Resumable is set if --resume is an answer. --fresh always is.
	Resumable bool
	// Repairable is set if a repair is an answer, and Sync if the same command with that sync is.
	Repairable bool   `json:",omitempty"`
	Sync       string `json:",omitempty"`
	// Removes is set if --fresh would remove rows that it does not read again.
	Removes bool `json:",omitempty"`
}

func (e *QuestionError) Error() string { return e.Text }

// Question words a choice that stops.
func (ins *Inspector) Question(l *LastRun, choice Choice) error {
	rows := fmt.Sprintf("It is known to have written %d rows; how many of them are in the target cannot be told.", l.written)
	switch p := l.presence(); {
	case p.Spare > 0:
		rows = fmt.Sprintf("It wrote %d rows, and none is in the target with the same values. "+
			"The table has no key, and %d of its rows may be those, changed.", l.written, p.Spare)
	case p.Altered:
		rows = fmt.Sprintf("It wrote %d rows, and some of them have other values now.", l.written)
	case p.Share != verify.Unknown && p.Rows >= 0 || l.written == 0 && l.deliveries != nil:
		rows = fmt.Sprintf("It wrote %d rows, and %d of them are in the target.", l.written, p.Rows)
		if l.note != "" {
			rows = fmt.Sprintf("It wrote %d rows, and %d of them were in the target after preSql.", l.written, p.Rows)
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
