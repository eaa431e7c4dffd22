package collect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/server/intake"
)

// Parts are the job parameters that are kept. Any other may hold a password, as FlinkX's whole job does.
var Parts = []string{params.TaskID, params.ScheduleTime, params.Sync, params.AppID}

var (
	assignment = regexp.MustCompile(`([\w.-]+)(?:\\*"\s*:\s*\\*"((?:[^"\\]|\\[^"])*)|(?:=|: )([^\s&;,"']+))`)
	urlLogin   = regexp.MustCompile(`(://[^:/@\s]*:)([^@\s]+)@`)
)

// conceal tells secrets of what looks like a password in some text.
func conceal(text string, secrets *secret.Scrubber) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if secret.Named(match[1]) {
			secrets.Add(match[2] + match[3])
		} else { // a URL, say
			conceal(match[2]+match[3], secrets)
		}
	}
	for _, match := range urlLogin.FindAllStringSubmatch(text, -1) {
		secrets.Add(match[2])
	}
}

// scrub masks passwords in text from the cluster, and cuts it.
func scrub(text string, secrets *secret.Scrubber) string {
	const mostRunes = 2000
	conceal(text, secrets)
	text = secrets.Scrub(text)
	if short := fmt.Sprintf("%.*s", mostRunes, text); short != text {
		return short + "…"
	}
	return text
}

// identify gives a run its identity, and tells secrets of the job's passwords.
func (c *Collector) identify(ctx context.Context, j *job, run *report.Document, secrets *secret.Scrubber) error {
	config, err := get[struct {
		Name   string
		Config struct {
			User map[string]string `json:"user-config"`
		} `json:"execution-config"`
	}](ctx, c.Cluster, j.path()+"/config")
	given := config.Config.User
	for name, value := range given {
		decoded, _ := url.QueryUnescape(value) // as FlinkX's launcher passes the job
		conceal(value+" "+decoded, secrets)
		if secret.Named(name) && strings.Trim(value, "*") != "" {
			secrets.Add(value)
		}
	}
	bounded := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), intake.MaxName)], "") }
	part := func(name string) string { return bounded(given[cmp.Or(c.Names[name], name)]) }
	run.Identity = report.Identity{
		TaskID: part(params.TaskID),
		Sync:   cmp.Or(part(params.Sync), bounded(scrub(cmp.Or(j.Name, config.Name), secrets))),
		AppID:  part(params.AppID),
	}
	if part(params.Sync) != "" {
		run.Parameters = []string{params.Sync}
	}
	var malformed error
	run.ScheduleTime, malformed = params.NormalScheduleTime(part(params.ScheduleTime))
	if malformed != nil {
		c.Log.Warn(fmt.Sprintf("the job %s is recorded by its start, as %v", j.ID, malformed))
	}
	return err
}
