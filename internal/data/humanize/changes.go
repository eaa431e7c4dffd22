package humanize

import (
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Changes counts those of a follower's run by their kinds.
func Changes(f *report.Following) string {
	text := Plural(f.NumInserts, "insert") + ", " + Plural(f.NumUpdates, "update") + ", " + Plural(f.NumDeletes, "delete")
	if f.NumTruncates > 0 {
		text += ", " + Plural(f.NumTruncates, "truncate")
	}
	return text
}

// Lag says how far a follower is behind, and how much log that keeps.
func Lag(f *report.Following) string {
	text := Duration(time.Duration(f.LagSeconds * float64(time.Second)))
	if f.RetainedBytes > 0 {
		text += fmt.Sprintf(", with %.1f MiB of the source's log retained", float64(f.RetainedBytes)/(1<<20))
	}
	return text
}
