package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger/board/alert"
	"github.com/waybill-sync/waybill/internal/test/chatserver"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// signedRoom starts a stand-in for DingTalk, and puts its settings in the user's environment.
func (u *user) signedRoom() *chatserver.Room {
	room := &chatserver.Room{Kind: "dingtalk", Secret: testserver.Password}
	server := httptest.NewServer(room)
	u.t.Cleanup(server.Close)
	u.env = []string{
		"WAYBILL_WEBHOOK=" + server.URL + "/robot/send?access_token=Kiwi-2-example",
		"WAYBILL_WEBHOOK_KIND=dingtalk",
		"WAYBILL_WEBHOOK_SECRET=" + room.Secret,
	}
	return room
}

// serveChat starts a server that has the user's environment.
func (u *user) serveChat(ledger string) *service {
	u.t.Helper()
	s := &service{user: u, client: http.DefaultClient}
	s.cmd = exec.CommandContext(u.t.Context(), binary,
		"serve", "--json", "--listen", "127.0.0.1:0", "--ledger", ledger, "--public-url", "https://board.example/")
	s.cmd.Env = append([]string{"HOME=" + u.folder, "WAYBILL_TOKEN=" + token}, u.env...)
	s.cmd.Stderr = &s.log
	out, err := s.cmd.StdoutPipe()
	equal(u.t, "the pipe's error", err, nil)
	equal(u.t, "the error of starting", s.cmd.Start(), nil)
	u.t.Cleanup(func() { s.stop(os.Kill) })
	var announced struct{ URL string }
	equal(u.t, "the error of announcing", json.NewDecoder(out).Decode(&announced), nil)
	s.url = announced.URL
	return s
}

func TestFortyFailuresReachAChatAsOneMessageFromTwoServers(t *testing.T) {
	t.Parallel()
	testserver.EachLedger(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		room := u.signedRoom()
		servers := []*service{u.serveChat(db.Ledger()), u.serveChat(db.Ledger())}
		due := time.Now().Add(-time.Minute)
		for i := range 40 {
			servers[i%2].post(failed(delivery(i, "t", fmt.Sprint("job", i), due, 5), "@all is down"))
		}
		eventually(t, "the chat was told", func() bool { return len(room.Texts()) > 0 })
		for _, s := range servers {
			equal(t, "the exit code", s.stop(syscall.SIGTERM), 0)
			equal(t, "secrets in the log", strings.Count(s.log.String(), room.Secret), 0)
		}

		texts := room.Texts()
		equal(t, "messages", len(texts), 1)
		equal(t, "refusals", room.Refusals(), 0)
		equal(t, "jobs named", strings.Count(texts[0], "\nFAILED: "), 40)
		equal(t, "mentions", strings.Count(texts[0], "@all"), 0)
		equal(t, "links to the board", strings.Count(texts[0], "https://board.example/"), 1)
		schema := map[testserver.System]string{testserver.PostgreSQLSystem: "waybill."}[db.System]
		db.Want("SELECT count(*) FROM "+schema+"outbox", "0")
	})
}

func TestAlertTestSaysWhetherItsMessageWasAccepted(t *testing.T) {
	u := parallelUser(t)
	u.waybill("alert", "test").exits(2, "give --webhook")

	alerts := make(chan alert.Alert, 1)
	plain := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var a alert.Alert
		_ = json.NewDecoder(r.Body).Decode(&a) // its event tells
		alerts <- a
	}))
	defer plain.Close()
	u.waybill("alert", "test", "--webhook", plain.URL).exits(0, "The webhook accepted the test message.")
	equal(t, "the event", (<-alerts).Event, "test")

	room := u.signedRoom()
	type result struct {
		Kind             string
		Signed, Accepted bool
		Error            string
	}
	var accepted, refused result
	u.waybill("alert", "test", "--json").exits(0, "DingTalk accepted the test message.").decode(&accepted)
	equal(t, "the result", accepted, result{Kind: "dingtalk", Signed: true, Accepted: true})

	u.env = append(u.env, "WAYBILL_WEBHOOK_SECRET=another")
	const why = "the test message was not delivered: DingTalk answered with the error 310000: sign not match"
	u.waybill("alert", "test", "--json").exits(1, why).decode(&refused)
	equal(t, "the result", refused, result{Kind: "dingtalk", Signed: true, Error: why})
	equal(t, "messages", len(room.Texts()), 1)
}
