package outbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/test/chatserver"
)

const (
	signingKey = "SEC-Medlar-example"
	urlToken   = "Sloe-7-example"
	hookPath   = "/robot/send?access_token=" + urlToken
)

func TestTheKindIsToldFromTheURLUnlessItIsGiven(t *testing.T) {
	for _, c := range []struct{ address, kind, want string }{
		{"https://hooks.slack.com/services/T/B/x", "", "slack"},
		{"https://hooks.slack.com/triggers/T/1/x", "", "plain"},
		{"https://hooks.slack.com/workflows/T/A/1/x", "", "plain"},
		{"https://hooks.slack.com/services/T/B/x", "plain", "plain"},
		{"https://OAPI.dingtalk.com:443/robot/send?access_token=x", "", "dingtalk"},
		{"https://open.feishu.cn/open-apis/bot/v2/hook/x", "", "feishu"},
		{"https://open.larksuite.com/open-apis/bot/v2/hook/x", "", "feishu"},
		{"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=x", "", "wecom"},
		{"https://oapi.dingtalk.com.example/robot/send", "", "plain"},
		{"https://proxy.example/", "Lark", "feishu"},
	} {
		webhook, err := outbox.ParseWebhook(c.address, c.kind, "", new(secret.Scrubber))
		check(t, err)
		if webhook.Kind() != c.want {
			t.Errorf("%s with the kind %q is %s, want %s", c.address, c.kind, webhook.Kind(), c.want)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for _, c := range []struct {
		address, kind string
		key           secret.Password
		want          string
	}{
		{"proxy.example/hook", "", "", "http or https"},
		{"https://proxy.example/", "teams", "", "use slack, dingtalk, feishu, wecom or plain"},
		{"https://proxy.example/", "", signingKey, "plain takes no signature"},
		{"https://proxy.example/", "wecom", signingKey, "wecom takes no signature"},
	} {
		_, err := outbox.ParseWebhook(c.address, c.kind, c.key, new(secret.Scrubber))
		contains(t, fmt.Sprint(err), c.want)
	}
}

// sendTest sends a message to a room on loopback.
func sendTest(t *testing.T, room *chatserver.Room, key secret.Password) error {
	server := httptest.NewServer(room)
	defer server.Close()
	webhook, err := outbox.ParseWebhook(server.URL+hookPath, room.Kind, key, new(secret.Scrubber))
	check(t, err)
	return webhook.SendTest(t.Context(), "key", nil, "hello, 世界")
}

func TestEachChatAcceptsAMessage(t *testing.T) {
	for _, kind := range chatserver.Kinds {
		room := &chatserver.Room{Kind: kind}
		check(t, sendTest(t, room, ""))
		equal(t, kind, fmt.Sprint(room.Texts()), "[hello, 世界]")
	}
}

func TestOnlyTheRightSecretIsAccepted(t *testing.T) {
	refusals := map[string]string{"dingtalk": "310000: sign not match", "feishu": "19021: sign match fail"}
	for kind, want := range refusals {
		room := &chatserver.Room{Kind: kind, Secret: signingKey}
		contains(t, fmt.Sprint(sendTest(t, room, "another")), want)
		check(t, sendTest(t, room, signingKey))
	}
}

func TestOnlyAnAnswerThatSaysSoIsASuccess(t *testing.T) {
	ok := func(body string) chatserver.Answer { return chatserver.Answer{Status: http.StatusOK, Body: body} }
	for _, c := range []struct {
		kind   string
		answer chatserver.Answer
		want   string
	}{
		{"slack", chatserver.Answer{Status: http.StatusGone, Body: "channel_is_archived"}, "channel_is_archived"},
		{"slack", ok(`{"ok":false,"error":"invalid_token"}`), "invalid_token"},
		{"slack", ok("<html>\nSign in"), `not one that Slack gives: "<html> Sign in"`},
		{"dingtalk", ok(`{"errcode":"310000","errmsg":"keywords not in content"}`), "310000: keywords not in content"},
		{"dingtalk", ok(`{}`), "not one that DingTalk gives"},
		{"feishu", chatserver.Code(19024, "Key Words Not Found"), "19024: Key Words Not Found"},
		{"feishu", chatserver.Errcode(0, "ok"), "not one that Feishu gives"},
		{"wecom", chatserver.Errcode(93000, "invalid webhook url"), "93000: invalid webhook url"},
		{"wecom", ok(""), "not one that WeCom gives"},
		{"wecom", chatserver.Answer{Status: http.StatusBadGateway, Body: `{"errcode":0}`}, "502 Bad Gateway"},
	} {
		room := &chatserver.Room{Kind: c.kind}
		room.Plan(c.answer)
		contains(t, fmt.Sprint(sendTest(t, room, "")), c.want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in:\n%s", want, text)
	}
}
