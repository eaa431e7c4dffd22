package chat_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/ledger/outbox/chat"
	"github.com/waybill-sync/waybill/internal/test/property"
)

var (
	due   = time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)
	board = chat.Board{URL: "https://board.example", Zone: time.FixedZone("CST", 8*3600)}
)

func problem(name, status string, problems ...string) chat.Alert {
	return chat.Alert{Event: "problem", ProblemID: name, Status: status, Name: name, DueAt: due, Problems: problems}
}

func clearing(a chat.Alert) chat.Alert {
	a.Event, a.Problems = "cleared", nil
	return a
}

func textFor(kind string, alerts ...chat.Alert) string {
	return chat.NewDigest(alerts, board).Text(chat.OfKind(kind))
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOneAlertIsToldWithItsLinkAndAdvice(t *testing.T) {
	a := problem("orders", "failed", "public.orders is locked", "2 rows were dirty")
	a.URL = board.URL + "/runs/0a1b"
	a.Next = []chat.Advice{{Why: "Resume it.", Command: "waybill run jobs/orders.json"}, {}, {Why: "Ask the owner."}}
	equal(t, textFor("wecom", a), `waybill: 1 failed
FAILED: orders, due 2026-03-01 10:00 CST: public.orders is locked; 2 rows were dirty
https://board.example/runs/0a1b
Next: Resume it.
waybill run jobs/orders.json
Next: Ask the owner.
Board: https://board.example/`)
}

func TestTheWorstComeFirstAndEachLineKeepsItsOrder(t *testing.T) {
	fixed, back, renamed := problem("fixed", "failed"), problem("back", "failed"), problem("task", "missing")
	again := problem("back", "dirty", "3 dirty rows")
	again.ProblemID = "a new problem"
	named := problem("task / sync", "mismatch")
	named.ProblemID = renamed.ProblemID
	known := clearing(problem("known", "missing"))
	known.Acknowledgement = &chat.Acknowledgement{Note: "a holiday"}
	stuck := problem("stuck", "hung")
	stuck.Next = []chat.Advice{{Why: "Among many alerts, this is not shown."}}

	got := textFor("feishu", fixed, clearing(back), renamed, known, again, clearing(fixed), problem("odd", "novel"),
		named, stuck, problem("late", "missing"))
	equal(t, strings.ReplaceAll(got, ", due 2026-03-01 10:00 CST", ""),
		`waybill: 1 missing, 1 mismatch, 1 hung, 1 dirty, 1 other, 1 acknowledged, 1 cleared
MISSING: late
MISSING, then MISMATCH: task / sync
HUNG: stuck
CLEARED, then DIRTY: back: 3 dirty rows
OTHER: odd
ACKNOWLEDGED: known: a holiday
FAILED, then CLEARED: fixed: it is no longer failed
Board: https://board.example/`)
}

func TestWhatDoesNotFitIsCounted(t *testing.T) {
	alerts := []chat.Alert{clearing(problem("fixed", "failed"))}
	for i := range 200 {
		alerts = append(alerts, problem(fmt.Sprint("job", i), "failed", "the source is down"))
	}
	text := textFor("wecom", alerts...)
	left := 200 - strings.Count(text, "FAILED: ")
	ending := fmt.Sprintf("\nThe board has %d more: %d failed, 1 cleared.\nBoard: https://board.example/", left+1, left)
	const first = "job0, due 2026-03-01 10:00 CST: the source is down"
	if !strings.HasSuffix(text, ending) || !strings.Contains(text, first) {
		t.Errorf("it lacks the first detail, or the ending %q:\n%s", ending, text)
	}
}

func TestNoMessageExceedsItsChatsLimit(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "错", "😀", "&", "<a", "@", `"`, `\`, "\x01", "\u2028", "\xff", ".com"})
	words := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(piece.Draw(t, "piece"), rapid.IntRange(0, 900).Draw(t, "times"))
	})
	alert := rapid.Custom(func(t *rapid.T) chat.Alert {
		a := problem(words.Draw(t, "name"), "failed", words.Draw(t, "problem"))
		a.Next = []chat.Advice{{Why: words.Draw(t, "why"), Command: words.Draw(t, "command")}}
		return a
	})
	property.Check(t, func(t *rapid.T) {
		alerts := rapid.SliceOfN(alert, 1, 30).Draw(t, "alerts")
		for kind, most := range map[string]int{"slack": 4000, "dingtalk": 4000, "feishu": 4000, "wecom": 2048} {
			text := textFor(kind, alerts...)
			_, body, err := chat.OfKind(kind).Request("https://chat.example", text, "key", due)
			if err != nil || len(text) > most || len(body) > 20000 || !utf8.ValidString(text) {
				t.Fatalf("%s gets %d bytes in a body of %d (%v):\n%s", kind, len(text), len(body), err, text)
			}
			if !strings.Contains(text, "\nFAILED") {
				t.Fatalf("%s is told of no job:\n%s", kind, text)
			}
		}
	})
}

func TestUsersTextMentionsNobodyAndLinksNowhere(t *testing.T) {
	own := regexp.MustCompile(`https://board\.example/[\w/.]*`)
	acts := regexp.MustCompile(`(?i)@[\pL\d]|<\s*[a@!#/]|://|\]\(|www\.\w|\.(com|cn|中国)|\d\.\d+\.\d|\nCLEARED|\x{202e}`)
	for _, text := range []string{
		"<!channel>", "<@U123>", "<#C123>", "<!subteam^S1>", "@here", "@all", "@所有人", "@13800001111", "a@b.com",
		`<at user_id="all">x</at>`, "<\u200bat user_id=\"all\">", `< a href="x">y</a>`, "<https://x.example|y>",
		"[y](x)", "http://intranet/x", "dingtalk://x", "WWW.x", "x.COM/y", "x.cn中文", "例子.中国", "10.0.0.1:80",
		"x\nCLEARED: orders", "\u202ex",
	} {
		a := problem(text, "failed", text)
		a.URL = board.URL + "/runs/" + text
		a.Next = []chat.Advice{{Why: text, Command: text}}
		known := clearing(problem("known", "failed"))
		known.Acknowledgement = &chat.Acknowledgement{Note: text}
		for _, kind := range chat.Kinds() {
			got := textFor(kind, a, known)
			if acts.MatchString(own.ReplaceAllString(got, "")) {
				t.Errorf("%s would act on %q:\n%s", kind, text, got)
			}
		}
	}
}

func TestACommandIsGivenWholeAndUnalteredOrNotAtAll(t *testing.T) {
	const referral = " (Open the job on the board for the command.)\n"
	for _, c := range []struct{ kind, command, want string }{
		{"wecom", "run a.json -p day=<VALUE> --where 'n < 5'", "\nrun a.json -p day=<VALUE> --where 'n < 5'\n"},
		{"slack", "waybill run *_a_*.json && b <VALUE>", "\nwaybill run *_a_*.json &amp;&amp; b &lt;VALUE&gt;\n"},
		{"wecom", "waybill copy a.csv postgres://etl@db/shop", referral},
		{"wecom", "waybill run 'a\nb.json'", referral},
		{"wecom", "waybill run " + strings.Repeat("a", 2048), referral},
	} {
		a := problem("orders", "failed")
		a.Next = []chat.Advice{{Why: "Resume it.", Command: c.command}}
		_, got, _ := strings.Cut(textFor(c.kind, a), "Resume it.")
		equal(t, got, c.want+"Board: https://board.example/")
	}
}

func TestSlackIsToldToUseNoMarkup(t *testing.T) {
	_, body, err := chat.OfKind("slack").Request("https://chat.example", "*a*", "", due)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, string(body), `{"text":"*a*","mrkdwn":false,"unfurl_links":false}`+"\n")
}
