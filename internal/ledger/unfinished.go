package ledger

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// UnfinishedInto returns the briefs of the copies into a target that have not finished, and
// that no later run of their job has followed. The newest is first.
func (l *Ledger) UnfinishedInto(ctx context.Context, target string) ([]*report.Document, error) {
	quoted, _ := json.Marshal(target) // text always encodes
	runs, err := l.briefsWhere(ctx, `verdict IN ('', 'FAILED') AND job_key <> '' AND released = 0 AND document LIKE ? ESCAPE '!'
		AND NOT EXISTS (SELECT 1 FROM runs later WHERE later.job_key = runs.job_key AND later.started_at > runs.started_at)`+
		newestFirst,
		`%"target":`+likeEscapes.Replace(string(quoted))+"%")
	return slices.DeleteFunc(runs, func(run *report.Document) bool { return run.Target != target }), err
}
