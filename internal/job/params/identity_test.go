package params_test

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func TestIdentity(t *testing.T) {
	airflow := environment{
		"AIRFLOW_CTX_DAG_ID":         "nightly",
		"AIRFLOW_CTX_TASK_ID":        "load",
		"AIRFLOW_CTX_EXECUTION_DATE": "2026-03-01T02:00:00+00:00",
	}
	for _, c := range []struct {
		given params.Set
		env   environment
		want  report.Identity
	}{
		{nil, environment{"HOSTNAME": "laptop"}, report.Identity{Sync: "job"}},
		{nil, airflow, report.Identity{TaskID: "nightly.load", ScheduleTime: "2026-03-01T02:00:00Z", Sync: "job"}},
		{
			params.Set{"taskId": "t", "sync": "s", "scheduleTime": "2026-01-01"}, airflow,
			report.Identity{TaskID: "t", ScheduleTime: "2026-01-01T00:00:00Z", Sync: "s"},
		},
		{
			nil, environment{"CONTAINER_ID": "container_e17_1410901177871_0001_01_000005"},
			report.Identity{Sync: "job", AppID: "application_1410901177871_0001"},
		},
		{nil, environment{"KUBERNETES_SERVICE_HOST": "cluster", "HOSTNAME": "pod-7"}, report.Identity{Sync: "job", AppID: "pod-7"}},
	} {
		if got, err := c.given.Identity("job", c.env.get); err != nil || got != c.want {
			t.Errorf("got %+v, %v, want %+v", got, err, c.want)
		}
	}
}

func TestScheduleTimes(t *testing.T) {
	for _, text := range []string{
		"2026-03-01T10:00:00+08:00", "2026-03-01 02:00", "20260301020000", "202603010200", "2026030102", "1772330400",
		"1772330400000",
	} {
		if id, err := (params.Set{params.ScheduleTime: text}).Identity("", environment{}.get); id.ScheduleTime != "2026-03-01T02:00:00Z" {
			t.Errorf("%s: got %q, %v", text, id.ScheduleTime, err)
		}
	}
	for _, text := range []string{"02:00", "01/03/2026", "infinity"} {
		if _, err := (params.Set{params.ScheduleTime: text}).Identity("", environment{}.get); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
