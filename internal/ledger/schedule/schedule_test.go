package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

func TestTimes(t *testing.T) {
	for _, c := range []struct{ cron, zone, day, want string }{
		{"0 2 * * *", "Asia/Shanghai", "2026-03-01", "01 18:00"},
		{"0 2 * * *", "GMT+8", "2026-03-01", "01 18:00"},
		{"@daily", "UTC", "2026-03-01", "01 00:00"},
		{"30 2 * * *", "America/New_York", "2026-03-08", "08 07:30"}, // the clocks skip it
		{"30 1 * * *", "America/New_York", "2026-11-01", "01 05:30"}, // they show it twice
		{"0 0 * * *", "Africa/Cairo", "2026-04-23", "23 22:00"},
		{"0 0 * * *", "America/Santiago", "2026-09-06", "06 04:00"},
		{"0 12 * * *", "Australia/Lord_Howe", "2026-04-05", "05 01:30"},
		{"0,30 2,3 * * *", "America/New_York", "2026-03-08", "08 07:00, 08 07:30"},
		{"0 2 15 * MON", "UTC", "2026-03-02", "02 02:00"},
		{"0 2 * * MON-FRI", "UTC", "2026-03-01", ""},
		{"0 */12 L * *", "UTC", "2028-02-29", "29 00:00, 29 12:00"},
	} {
		s, err := schedule.Expectation{Job: report.Job{TaskID: "t"}, Cron: c.cron, Zone: c.zone}.Compile()
		if err != nil {
			t.Fatal(err)
		}
		day, _ := time.Parse(time.DateOnly, c.day)
		var got []string
		for _, at := range s.Between(day, day.Add(schedule.Day)) {
			got = append(got, at.UTC().Format("02 15:04"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestExpressionsThatAreRefused(t *testing.T) {
	for cron, want := range map[string]string{
		"":              "not like",
		"0 0 2 * * ? *": "Quartz",
		"@every 5m":     "not like",
		"TZ= 0 2 * *":   "not like",
		"61 * * * *":    "61",
		"0 0 30 2 *":    "never",
		"@triggered":    "@triggered",
	} {
		if _, err := (schedule.Expectation{Job: report.Job{TaskID: "t"}, Cron: cron, Zone: "UTC"}).Compile(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", cron, err, want)
		}
	}
}

func TestDurationsAreSpelledAsTyped(t *testing.T) {
	for _, text := range []string{"90d", "1h", "1h30m", "10m", "10s", "0s"} {
		var d schedule.Duration
		if err := d.Set(text); err != nil || d.String() != text {
			t.Errorf("%s became %s, %v", text, d, err)
		}
	}
}
