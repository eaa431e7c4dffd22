package humanize

import (
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Pause words the time between two processes of a run.
func Pause(run *report.Document, pause report.Pause) string {
	return fmt.Sprintf("The run stopped %s after its start, and was resumed %s later.",
		Took(run.StartedAt, pause.From), Took(pause.From, pause.To))
}
