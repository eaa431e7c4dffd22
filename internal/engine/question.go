package engine

import (
	"fmt"

	"github.com/waybill-sync/waybill/internal/engine/again"
	"github.com/waybill-sync/waybill/internal/reconcile"
)

// A QuestionError means that only the user can say what to do with a job's unfinished
// run. No row has been touched.
type QuestionError struct {
	Text string
	// Resumable is set if --resume is an answer. --fresh always is.
	Resumable bool
}

func (e *QuestionError) Error() string { return e.Text }

func (l *lastRun) question(choice again.Choice) error {
	rows := fmt.Sprintf("It is known to have written %d rows; how many of them are in the target cannot be told.", l.written)
	if p := l.presence(); p.Share != reconcile.Unknown && p.Rows >= 0 || l.written == 0 && l.deliveries != nil {
		rows = fmt.Sprintf("It wrote %d rows, and %d of them are in the target.", l.written, p.Rows)
	}
	return &QuestionError{
		Text:      fmt.Sprintf("%s of this job did not succeed, and nothing was copied now, as %s.\n%s", l.name(), choice.Why, rows),
		Resumable: choice.Action == again.Ask,
	}
}
