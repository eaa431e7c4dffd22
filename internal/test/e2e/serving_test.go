package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/report"
)

const token = "Quince-4-example-token"

// A service is a waybill serve, with the token.
type service struct {
	*user
	url    string
	cmd    *exec.Cmd
	log    bytes.Buffer
	client *http.Client
}

func (u *user) serve(ledger string, flags ...string) *service {
	u.t.Helper()
	return u.serveWith([]string{"WAYBILL_TOKEN=" + token}, ledger, flags...)
}

func (u *user) serveWith(env []string, ledger string, flags ...string) *service {
	u.t.Helper()
	s := &service{user: u, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	s.cmd = exec.CommandContext(u.t.Context(), binary,
		append([]string{"serve", "--json", "--listen", "127.0.0.1:0", "--ledger", ledger}, flags...)...)
	s.cmd.Env, s.cmd.Stderr = append([]string{"HOME=" + u.folder}, env...), &s.log
	out, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	var announced struct{ URL, Error string }
	if err == nil {
		err = json.NewDecoder(out).Decode(&announced)
	}
	s.url = announced.URL
	if s.url == "" {
		u.t.Fatalf("the server did not start: %v %s", err, announced.Error)
	}
	u.t.Cleanup(func() { s.stop(os.Kill) })
	return s
}

// stop returns the exit code.
func (s *service) stop(signal os.Signal) int {
	if s.cmd.ProcessState == nil {
		_, _ = s.cmd.Process.Signal(signal), s.cmd.Wait() // the exit code tells
	}
	if strings.Contains(s.log.String(), "-example") {
		s.t.Errorf("the log has a secret:\n%s", &s.log)
	}
	return s.cmd.ProcessState.ExitCode()
}

// try makes a request, which is a POST if it has a body.
func (s *service) try(path string, body []byte) (reply []byte, err error) {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	if body != nil {
		request.Method = http.MethodPost
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s %s", path, response.Status, reply)
	}
	return reply, err
}

func (s *service) ask(path string, body []byte) []byte {
	s.t.Helper()
	reply, err := s.try(path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply
}

func fetch[T any](s *service, path string) (value T) {
	s.t.Helper()
	if err := json.Unmarshal(s.ask(path, nil), &value); err != nil {
		s.t.Fatal(err)
	}
	return value
}

func (s *service) runs(query string) []report.Document {
	return fetch[[]report.Document](s, "/api/v1/runs?"+query)
}

func (s *service) post(run *report.Document) { s.ask("/api/v1/reports", encode(run)) }

func encode[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}

// delivery is the report of a run that went well.
func delivery(n int, task, sync string, due time.Time, rows int64) *report.Document {
	run := &report.Document{
		RunID:     fmt.Sprintf("%08x%024x", uint32(n)*2654435761, n),
		Identity:  report.Identity{TaskID: task, Sync: sync, ScheduleTime: due.UTC().Format(time.RFC3339)},
		State:     report.Finished,
		Verdict:   report.Verified,
		Totals:    report.Totals{NumReads: rows, NumWrites: rows},
		Ending:    1,
		StartedAt: due.Add(time.Second),
		EndedAt:   due.Add(4*time.Second + time.Duration(rows)*9*time.Microsecond),
		Source:    "mysql://db1:3306/shop " + sync,
		Target:    "postgresql://dw:5432/ods " + sync,
		Job:       "jobs/" + sync + ".json",
	}
	run.Fingerprint.Sent, run.Fingerprint.Found = strings.Repeat(run.RunID[:8], 4), strings.Repeat(run.RunID[:8], 4)
	return run
}

func failed(run *report.Document, why string) *report.Document {
	run.State, run.Verdict, run.Error, run.Fingerprint.Found = report.Failed, report.Failure, why, ""
	return run
}
