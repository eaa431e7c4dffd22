package mysql

import (
	"log/slog"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestTheClockThatIsLearntIsTheServers(t *testing.T) {
	server, _, err := sqldb.Dialects{Dialect{}}.ParseURL(testserver.MySQL(t).Login(), nil, new(secret.Scrubber))
	if err != nil {
		t.Fatal(err)
	}
	opened, err := Dialect{}.Connect(t.Context(), server, sqldb.Read, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	c, _ := opened.(*conn)
	learnt, err := c.learnClock(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for digits, want := range map[string]struct {
		utc      string
		doubtful bool
	}{
		"1969-12-31 19:00:01": {"1970-01-01 00:00:01", false},
		"1974-01-06 03:00:00": {"1974-01-06 07:00:00", false},
		"2024-03-10 01:59:59": {"2024-03-10 06:59:59", false},
		"2024-03-10 03:00:00": {"2024-03-10 07:00:00", false},
		"2024-11-03 00:59:59": {"2024-11-03 04:59:59", false},
		"2024-11-03 01:00:00": {"2024-11-03 05:00:00", true},
		"2024-11-03 01:59:59": {"2024-11-03 05:59:59", true},
		"2024-11-03 02:00:00": {"2024-11-03 07:00:00", false},
		"2038-01-18 22:14:07": {"2038-01-19 03:14:07", false},
	} {
		shown, _ := time.Parse(time.DateTime, digits)
		seconds, doubtful := learnt.instant(shown.Unix())
		if got := time.Unix(seconds, 0).UTC().Format(time.DateTime); got != want.utc || doubtful != want.doubtful {
			t.Errorf("%s in New York is %s (in doubt: %t), want %+v", digits, got, doubtful, want)
		}
	}
}
