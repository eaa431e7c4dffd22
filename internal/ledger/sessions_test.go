package ledger_test

import (
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestASessionLastsUntilItIsEndedOrExpires(t *testing.T) {
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		l := open(t, db.Ledger())
		start := func(id string, life time.Duration) {
			session := ledger.BrowserSession{ID: id, Signature: "signed", Expires: time.Now().Add(life)}
			check(t, l.StartSession(t.Context(), session))
		}
		start("live", time.Hour)
		start("ended", time.Hour)
		start("expired", -time.Second)
		check(t, l.EndSession(t.Context(), "ended"))
		check(t, l.EndSession(t.Context(), "unknown"))
		for id, want := range map[string]string{"live": "signed", "ended": "", "expired": "", "unknown": ""} {
			signature, err := l.SessionSignature(t.Context(), id)
			check(t, err)
			equal(t, "the signature of "+id, signature, want)
		}

		start("next", time.Hour)
		table := "sessions"
		if db.System == testserver.PostgreSQLSystem {
			table = "waybill.sessions"
		}
		db.Want("SELECT id FROM "+table+" ORDER BY id", "live", "next")
	})
}
