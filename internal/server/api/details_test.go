package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestDetailsSayWhichDirtyRowsAreMissingOrCut(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		c, details := newClient(t, db), "/api/v1/runs/"+id(1)+"/details"
		const failed = `, "state": "FAILED", "verdict": "FAILED", "numErrors": 9`
		c.ask(reports, document(1, failed), 200)
		c.ask(details, "", 200, `{"counted":9,"kept":0,"cut":0}`, "did not arrive", "`waybill dirty 00000000`")

		long := strings.Repeat("字", 100) + "…"
		c.ask(details, fmt.Sprintf(`{"dirtyRows": [{"values": [%q]}, {"values": [%s"last"]}, {"values": ["wait…"]},
			{"values": [%[1]q], "sent": "whole"}]}`, long, strings.Repeat("null,", 49)), 204)
		c.ask(details, "", 200, `{"counted":9,"kept":4,"cut":2}`,
			"has 4 of the run's 9", "An older release sent 2 rows")
		for offset, row := range []string{
			long + `"],"sent":"cut"}]`, `"last"],"sent":"cut"}]`,
			`wait…"],"sent":"whole"}]`, long + `"],"sent":"whole"}]`,
		} {
			c.ask(fmt.Sprint(details, "?limit=1&offset=", offset), "", 200, row)
		}
		c.ask(details+"?offset=-1", "", 400, "offset")
		c.ask(details, `{"dirtyRows": [{"sent": "partly"}]}`, 400, "whole or cut")

		c.ask(reports, document(1, `, "resumes": 1`), 200)
		c.ask(details, "", 200, `"dirtyRowCounts":{"counted":0,"kept":0,"cut":0}}`)
	})
}

func TestAnIdentityMayBeWrittenInNumbers(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	const identity = `"taskId": 12345678901234567890123, "sync": 1.10, "appId": -7, "scheduleTime": 20260301020000`
	bare := `{"numReads": 1, "numWrites": 1, "numErrors": 0, ` + identity + "}"
	for _, body := range []string{document(1, ", "+identity), bare} {
		var taken acknowledgement
		check(t, json.Unmarshal(c.ask(reports, body, 200).Body.Bytes(), &taken))
		c.ask("/api/v1/runs/"+taken.RunID, "", 200,
			`"taskId":"12345678901234567890123","scheduleTime":"2026-03-01T02:00:00Z","sync":"1.10","appId":"-7"`)
	}
	c.ask(reports, document(2, `, "taskId": true`), 400, "taskId must be")
	c.ask(reports, document(2, `, "taskId": `+strings.Repeat("9", 513)), 400, "taskId is longer")
}

func TestOnlyTheBoardsCSVForASpreadsheetHasAByteOrderMark(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	c.ask(reports, document(1, `, "taskId": "订单", "sync": "-1+1"`), 200)
	const board = "/api/v1/reconciliation?date=2026-03-01&format="
	plain := c.ask(board+"csv", "", 200, "订单,'-1+1").Body.String()
	marked := c.ask(board+"spreadsheet", "", 200).Body.String()
	if !strings.HasPrefix(plain, "status,") || marked != humanize.ByteOrderMark+plain {
		t.Errorf("the files are %q and %q", plain, marked)
	}
}
