package outbox_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/ledger/outbox/chat"
	"github.com/waybill-sync/waybill/internal/test/chatserver"
)

// A site is a ledger and a webhook, under synctest's clock.
type site struct {
	t       *testing.T
	ledger  *ledger.Ledger
	webhook *outbox.Webhook
	secrets secret.Scrubber
	log     bytes.Buffer
}

func withSite(t *testing.T, kind string, webhook http.Handler, test func(*testing.T, *site)) {
	outbox.Route(t, webhook)
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t}
		var err error
		s.webhook, err = outbox.ParseWebhook("http://chat.invalid"+hookPath, kind, "", &s.secrets)
		check(t, err)
		s.ledger, err = ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), &s.secrets)
		check(t, err)
		defer s.ledger.Close()
		test(t, s)
	})
}

func (s *site) raise(name, problem string) (body []byte) {
	s.t.Helper()
	body, err := json.Marshal(chat.Alert{
		Event: "problem", ProblemID: name, Status: "failed", Name: name, Problems: []string{problem},
	})
	check(s.t, err)
	check(s.t, s.ledger.Alert(s.t.Context(), "2026-03-01", rand.Text(), ledger.Alert{Slot: name, Body: body}, false))
	return body
}

// send uses a new sender each time, as if another server of the ledger did it.
func (s *site) send() (dueIn time.Duration) {
	s.t.Helper()
	log := s.secrets.Logger(slog.New(slog.NewTextHandler(&s.log, nil)))
	sender := &outbox.Sender{Ledger: s.ledger, Secrets: &s.secrets, Log: log}
	dueIn, err := sender.SendAlerts(s.t.Context(), s.webhook, chat.Board{URL: "https://board.example", Zone: time.UTC})
	check(s.t, err)
	return dueIn
}

// pass lets time go by, and tries to send after each second.
func (s *site) pass(period time.Duration) {
	s.t.Helper()
	for range period / time.Second {
		time.Sleep(time.Second)
		s.send()
	}
}

func (s *site) waiting() int {
	s.t.Helper()
	backlog, err := s.ledger.AlertBacklog(s.t.Context())
	check(s.t, err)
	return backlog.Count
}

func TestFortyJobsThatFailWithinSecondsMakeOneMessage(t *testing.T) {
	for _, kind := range chatserver.Kinds {
		room := &chatserver.Room{Kind: kind}
		withSite(t, kind, room, func(t *testing.T, s *site) {
			for i := range 40 {
				s.raise(fmt.Sprint("订单 & ", i), strings.Repeat(`"<&\错`, 200))
				equal(t, "the wait", s.send(), 5*time.Second)
				time.Sleep(300 * time.Millisecond)
			}
			s.pass(time.Minute)
			equal(t, "messages", len(room.Texts()), 1)
			contains(t, room.Texts()[0], "waybill: 40 failed\n")
			equal(t, "refusals", room.Refusals(), 0)
			equal(t, "alerts left", s.waiting(), 0)
		})
	}
}

func TestAlertsThatKeepComingWaitAtMostHalfAMinute(t *testing.T) {
	room := &chatserver.Room{Kind: "slack"}
	withSite(t, room.Kind, room, func(t *testing.T, s *site) {
		for i := range 15 {
			equal(t, "messages so far", len(room.Texts()), 0)
			s.raise(fmt.Sprint("job", i), "no")
			s.pass(2 * time.Second)
		}
		equal(t, "messages", len(room.Texts()), 1)
	})
}

func TestAnAlertRaisedDuringASlowRequestKeepsThePace(t *testing.T) {
	room := &chatserver.Room{Kind: "slack"}
	var meanwhile func()
	slow := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		meanwhile()
		room.ServeHTTP(w, r)
	})
	withSite(t, room.Kind, slow, func(t *testing.T, s *site) {
		meanwhile = func() {
			meanwhile = func() {}
			s.raise("second", "no")
			s.pass(8 * time.Second)
		}
		s.raise("first", "no")
		s.pass(5 * time.Second)
		equal(t, "the wait", s.send(), time.Second)
		s.pass(time.Second)
		equal(t, "messages", len(room.Texts()), 2)
		contains(t, room.Texts()[0], "first")
		contains(t, room.Texts()[1], "second")
		equal(t, "refusals", room.Refusals(), 0)
	})
}

func TestARefusedMessageWaitsAsLongAsTheChatAsks(t *testing.T) {
	tooMany := func(retryAfter string) chatserver.Answer {
		return chatserver.Answer{Status: http.StatusTooManyRequests, Body: "slow down", RetryAfter: retryAfter}
	}
	for _, c := range []struct {
		kind   string
		answer chatserver.Answer
		pause  time.Duration
	}{
		{"slack", tooMany("90"), 90 * time.Second},
		{"slack", tooMany("Sat, 01 Jan 2000 00:02:05 GMT"), 2 * time.Minute}, // synctest's clock starts at midnight
		{"slack", tooMany("999999999"), time.Hour},
		{"dingtalk", chatserver.Errcode(410100, "slow down"), 10 * time.Minute},
		{"dingtalk", chatserver.Errcode(130101, "slow down"), 10 * time.Minute},
		{"feishu", chatserver.Code(11232, "slow down"), time.Minute},
		{"wecom", chatserver.Errcode(45009, "slow down"), time.Minute},
		{"wecom", chatserver.Errcode(-1, "busy, so slow down"), 10 * time.Second},
	} {
		room := &chatserver.Room{Kind: c.kind}
		room.Plan(c.answer)
		withSite(t, c.kind, room, func(t *testing.T, s *site) {
			s.raise("first", "no")
			s.pass(5 * time.Second)
			contains(t, s.log.String(), "slow down")
			s.raise("second", "no")
			time.Sleep(c.pause - time.Second)
			equal(t, "the wait", s.send(), time.Second)
			equal(t, "alerts left", s.waiting(), 2)
			s.pass(time.Second)
			equal(t, "messages", len(room.Texts()), 1)
			contains(t, room.Texts()[0], "2 failed")
		})
	}
}

func TestAlertsThatAKilledServerHadClaimedAreSentByAnother(t *testing.T) {
	room := &chatserver.Room{Kind: "feishu"}
	withSite(t, room.Kind, room, func(t *testing.T, s *site) {
		s.raise("first", "no")
		_, err := s.ledger.ClaimAlerts(t.Context(), 30*time.Second)
		check(t, err)
		s.raise("second", "no")
		claimed, err := s.ledger.ClaimAlerts(t.Context(), 30*time.Second)
		check(t, err)
		equal(t, "alerts claimed out of turn", len(claimed), 0)
		s.pass(time.Minute)
		equal(t, "messages", len(room.Texts()), 1)
		contains(t, room.Texts()[0], "2 failed")
	})
}

func TestTextThatAChatsFilterRefusesHoldsUpNoLaterAlert(t *testing.T) {
	room := &chatserver.Room{Kind: "dingtalk", Forbidden: "turnip"}
	withSite(t, room.Kind, room, func(t *testing.T, s *site) {
		s.raise("first", "turnip is not a number")
		s.pass(time.Minute)
		s.raise("second", "no")
		s.pass(5 * time.Second)
		equal(t, "refusals", room.Refusals(), 3)
		equal(t, "messages", len(room.Texts()), 2)
		contains(t, room.Texts()[0], "waybill: 1 failed\nDingTalk refused the details")
		contains(t, room.Texts()[1], "FAILED: second")
	})
}

func TestAWrongSecretLosesNoAlert(t *testing.T) {
	room := &chatserver.Room{Kind: "dingtalk", Secret: signingKey}
	withSite(t, room.Kind, room, func(t *testing.T, s *site) {
		s.raise("first", "no")
		s.pass(5 * time.Minute)
		equal(t, "alerts left", s.waiting(), 1)
		equal(t, "refusals", room.Refusals(), 8)
	})
}

func TestATokenThatAnAnswerQuotesIsMasked(t *testing.T) {
	room := &chatserver.Room{Kind: "dingtalk"}
	room.Plan(chatserver.Errcode(300001, "no robot has "+urlToken))
	withSite(t, room.Kind, room, func(t *testing.T, s *site) {
		s.raise("first", "no")
		s.pass(5 * time.Second)
		contains(t, s.log.String(), "no robot has ***")
	})
}

func TestAPlainWebhookGetsEachAlertAsItIsOnceItsPauseIsOver(t *testing.T) {
	var bodies []string
	refused := false
	webhook := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !refused {
			refused = true
			w.Header().Set("Retry-After", "20")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err == nil && r.Header.Get("Idempotency-Key") != "" {
			bodies = append(bodies, string(body))
		}
	})
	withSite(t, "", webhook, func(t *testing.T, s *site) {
		first := s.raise("first", "<@no>")
		second := s.raise("second", "no")
		s.send()
		s.pass(19 * time.Second)
		equal(t, "requests during the pause", len(bodies), 0)
		s.pass(time.Second)
		equal(t, "the bodies", fmt.Sprint(bodies), fmt.Sprintf("[%s %s]", first, second))
	})
}
