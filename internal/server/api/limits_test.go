package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/server/intake"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestCountsThatCannotBeAddedUpAreRefused(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	for _, keys := range []string{
		`"numReads": 0, "numWrites": MAX, "numErrors": MAX, "numFiltered": 2`,
		`"numWrites": MAX, "numFiltered": 1`,
		`"runId": "", "state": "", "appId": "a", "numWrites": MAX, "numErrors": 1`,
		`"alteredColumns": {"a": MAX, "b": 1}`,
		`"ownReport": {"numWrites": MAX, "numErrors": 1}`,
		`"comparison": {"numMissing": MAX, "numChanged": 1}`,
		`"repair": {"numDeleted": MAX}`,
		`"tables": [{"numWrites": MAX, "numErrors": 1}]`,
		`"tables": [{"numReads": MAX}, {"numReads": 1}]`,
	} {
		c.ask(reports, document(1, ", "+strings.ReplaceAll(keys, "MAX", fmt.Sprint(int64(math.MaxInt64)))), 400, "add up to more")
	}
	c.ask(reports, document(1, `, "tables": [{"numErrors": -1}]`), 400, "negative")
	c.ask(reports, document(1, `, "tables": [{"verdict": "FINE"}]`), 400, "a table's verdict")
	c.ask(reports, document(1, `, "warnings": "one"`), 400, "warnings must be")
	c.ask("/api/v1/runs", "", 200, "[]")

	c.ask(reports, document(1, ""), 200)
	attempt := `{"attempts": [{"attempt": 1, "state": "FAILED", "numWrites": 9223372036854775807, "numErrors": 1}]}`
	c.ask("/api/v1/runs/"+id(1)+"/details", attempt, 400, "add up to more")
}

func TestAReportIsNoBetterThanItsWorstTable(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	const tables = `, "warnings": ["look"], "tables": [{"target": "a", "verdict": "BALANCED"}, {"target": "b", "verdict": "MISMATCH", "reason": "why"}]`
	c.ask(reports, document(1, tables), 200)
	c.ask("/api/v1/runs/"+id(1), "", 200, `"verdict":"MISMATCH","error":"","reason":"the table b is MISMATCH: why","warnings":["look"]`)
}

func TestAListOfCountlessItemsIsRefused(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	list := "[" + strings.Repeat("{},", intake.MaxItems) + "{}]"
	for _, keys := range []string{`"tables": LIST`, `"tables": LIST, "tables": []`, `"comparison": {"rows": LIST}`} {
		c.ask(reports, document(1, ", "+strings.Replace(keys, "LIST", list, 1)), 400, "more than the limit")
	}
	c.ask("/api/v1/runs/"+id(1)+"/details", `{"attempts": `+list+`}`, 400, "more than the limit")
}

func TestLargeReportsTakeTurnsAndSmallOnesDoNotWait(t *testing.T) {
	c := newClient(t, testserver.SQLite(t))
	large := document(1, `, "reason": "`+strings.Repeat("x", smallBody)+`"`)
	for range largeBodiesAtOnce {
		c.largeBodies <- struct{}{}
	}
	c.ask(reports, document(2, ""), 200)

	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	reply := httptest.NewRecorder()
	c.mux.ServeHTTP(reply, httptest.NewRequestWithContext(impatient, http.MethodPost, reports, strings.NewReader(large)))
	if reply.Code != http.StatusServiceUnavailable || !strings.Contains(reply.Body.String(), "busy") {
		t.Errorf("without a turn, the answer is %d %s", reply.Code, reply.Body)
	}

	<-c.largeBodies // one turn is enough for any number, whatever becomes of each
	c.ask(reports, large+"}", 400)
	c.ask(reports, large, 200, `"stored":true`)
	c.ask(reports, large, 200, `"stored":false`)
}
