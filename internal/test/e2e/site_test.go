package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A site is a Temporal queue and a ledger. Its user starts runs, and each worker has a folder of its own.
type site struct {
	*user
	temporal      *testserver.Temporal
	queue, ledger string
	shared        []string
}

func newSite(u *user, temporal *testserver.Temporal) *site {
	return newSiteWith(u, temporal, testserver.PostgreSQL(u.t))
}

func newSiteWith(u *user, temporal *testserver.Temporal, ledger *testserver.DB) *site {
	s := &site{user: u, temporal: temporal, queue: rand.Text(), ledger: ledger.Ledger()}
	s.shared = []string{"WAYBILL_TOKEN=" + token, "WAYBILL_LEDGER=" + s.ledger}
	u.env = slices.Clone(s.shared)
	return s
}

func parallelSite(t *testing.T) *site {
	t.Helper()
	return newSite(parallelUser(t), testserver.SharedTemporal(t))
}

func (s *site) flags(more ...string) []string {
	return append([]string{"--temporal", s.temporal.Address(), "--temporal-queue", s.queue}, more...)
}

// worker starts one with a single slot, unless flags say otherwise.
func (s *site) worker(program string, env []string, flags ...string) *outcome {
	s.t.Helper()
	o := newUser(s.t).launch(program, slices.Concat([]string{"worker", "--slots", "1"}, s.flags(flags...)), slices.Concat(s.shared, env)...)
	s.t.Cleanup(func() {
		if o.cmd.ProcessState == nil {
			o.signal(syscall.SIGKILL).wait()
		}
		if s.t.Failed() {
			s.t.Logf("a worker said:\n%s", o.output())
		}
	})
	return o
}

func (s *site) workers(n int, flags ...string) (workers []*outcome) {
	for range n {
		workers = append(workers, s.worker(binary, nil, flags...))
	}
	return workers
}

// withLeader starts a command, and a worker that conducts its run and copies nothing.
func (s *site) withLeader(args []string, flags ...string) (client, leader *outcome) {
	s.t.Helper()
	client, leader = s.start(args...), s.worker(binary, nil, append(flags, "--slots", "0")...)
	eventually(s.t, "the run began", func() bool { return s.last().State == report.Running })
	return client, leader
}

// workflows returns the ids of those of a type that the queue has had.
func (s *site) workflows(kind string) (ids []string) {
	s.t.Helper()
	var listed []struct{ Execution struct{ WorkflowID string } }
	if err := json.Unmarshal(s.temporal.Command("workflow", "list", "--limit", "20", "--query",
		"TaskQueue='"+s.queue+"' AND WorkflowType='"+kind+"'"), &listed); err != nil {
		s.t.Fatal(err)
	}
	for _, w := range listed {
		ids = append(ids, w.Execution.WorkflowID)
	}
	return ids
}

// busy reports whether the job that the queue ran last is still at work.
func (s *site) busy() bool {
	return bytes.Contains(s.temporal.Command("workflow", "describe", "--workflow-id", s.workflows("waybill.run")[0]),
		[]byte("STATUS_RUNNING"))
}

var payload = regexp.MustCompile(`[A-Za-z0-9+/]{8,}=*`)

// decoded adds to a text what all its base 64 holds, to any depth.
func decoded(text []byte) []byte {
	all := slices.Clone(text)
	for _, coded := range payload.FindAll(text, -1) {
		if inner, err := base64.StdEncoding.AppendDecode(nil, coded); err == nil {
			all = append(all, decoded(inner)...)
		}
	}
	return all
}

// checkHistories checks that those of the run and of some attempts are short, and have none of some texts.
func (s *site) checkHistories(texts ...string) {
	s.t.Helper()
	runs, attempts := s.workflows("waybill.run"), s.workflows("waybill.attempt")
	if len(runs) == 0 || len(attempts) == 0 {
		s.t.Fatalf("Temporal lists %d runs and %d attempts", len(runs), len(attempts))
	}
	for _, id := range append(runs, attempts[:min(len(attempts), 5)]...) {
		history := decoded(s.temporal.Command("workflow", "show", "--workflow-id", id))
		if events := strings.Count(string(history), `"eventId"`); events < 5 || events > 30 ||
			!bytes.Contains(history, []byte("binary/plain")) {
			s.t.Errorf("%s has %d events, or its payloads were not decoded", id, events)
		}
		for _, text := range append(texts, testserver.Password, token) {
			if bytes.Contains(history, []byte(text)) {
				s.t.Errorf("the history of %s has %q", id, text)
			}
		}
	}
}
