package params

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// Identity returns the identity that the parameters give. What they leave out
// comes from Airflow's, YARN's or Kubernetes's environment, and sync from the job.
func (s Set) Identity(jobName string, getenv func(string) string) (report.Identity, error) {
	id := report.Identity{
		TaskID: cmp.Or(s[TaskID], airflowTask(getenv)),
		Sync:   cmp.Or(s[Sync], jobName),
		AppID:  cmp.Or(s[AppID], yarnApplication(getenv), kubernetesPod(getenv)),
	}
	when := cmp.Or(s[ScheduleTime], getenv("AIRFLOW_CTX_LOGICAL_DATE"), getenv("AIRFLOW_CTX_EXECUTION_DATE"))
	var err error
	id.ScheduleTime, err = NormalScheduleTime(when)
	return id, err
}

// NormalScheduleTime spells a schedule time as a run document does. An empty one stays so.
func NormalScheduleTime(when string) (string, error) {
	if when == "" {
		return "", nil
	}
	at, ok := parseScheduleTime(strings.TrimSpace(when))
	if !ok || at.UTC().Year() < 1 || at.UTC().Year() > 9999 {
		return "", fmt.Errorf("the schedule time %q is not like 2026-03-01T02:00:00Z, 2026-03-01 02:00:00, "+
			"20260301020000 or 2026-03-01", when)
	}
	return at.UTC().Format(time.RFC3339Nano), nil
}

// With returns a copy of the parameters that has the parts of an identity too.
func (s Set) With(id report.Identity) Set {
	all := Set{}
	for name, value := range map[string]string{TaskID: id.TaskID, ScheduleTime: id.ScheduleTime, Sync: id.Sync, AppID: id.AppID} {
		all.Put(name, value)
	}
	maps.Copy(all, s)
	return all
}

// parseScheduleTime takes a time without an offset as UTC, whatever the machine's zone.
func parseScheduleTime(text string) (time.Time, bool) {
	if n, ok := record.ParseInt([]byte(text)); ok {
		switch len(text) {
		case len("1772330400"):
			if at, err := time.Parse("2006010215", text); err == nil && at.Year() >= 2000 {
				return at, true
			}
			return time.Unix(n, 0), true
		case len("202603010200"):
			text += "00"
		case len("1772330400000"):
			return time.UnixMilli(n), true
		}
	}
	switch v, _, ok := record.ParseTime([]byte(text)); {
	case !ok || v.Kind == record.Time || v.Infinite():
		return time.Time{}, false
	case v.Kind == record.Date:
		return time.UnixMicro(v.N * record.MicrosPerDay), true
	default:
		return time.UnixMicro(v.N), true
	}
}

// A task's id is unique only within its DAG.
func airflowTask(getenv func(string) string) string {
	dag, task := getenv("AIRFLOW_CTX_DAG_ID"), getenv("AIRFLOW_CTX_TASK_ID")
	if dag == "" || task == "" {
		return task
	}
	return dag + "." + task
}

var yarnContainer = regexp.MustCompile(`^container_(?:e\d+_)?(\d+_\d+)_\d+_\d+$`)

func yarnApplication(getenv func(string) string) string {
	if match := yarnContainer.FindStringSubmatch(getenv("CONTAINER_ID")); match != nil {
		return "application_" + match[1]
	}
	return ""
}

func kubernetesPod(getenv func(string) string) string {
	if getenv("KUBERNETES_SERVICE_HOST") == "" {
		return ""
	}
	return cmp.Or(getenv("POD_NAME"), getenv("HOSTNAME"))
}
