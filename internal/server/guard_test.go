package server

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

var allTokens = Tokens{Full: "full-secret", Read: "read-secret", Report: "report-secret"}

// plainPages stands in for the server's pages.
type plainPages struct{}

func (plainPages) SignIn(w http.ResponseWriter, status int, form SignInForm) {
	http.Error(w, fmt.Sprintf("the form for %s: %s", form.Next, form.Notice), status)
}

func (plainPages) Unavailable(w http.ResponseWriter, heading string) {
	http.Error(w, "a page: "+heading, http.StatusServiceUnavailable)
}

// guarded returns a guard in front of routes that reply whether their request may acknowledge.
func guarded(tokens Tokens, sessions SessionStore) *guard {
	mux := http.NewServeMux()
	for _, pattern := range []string{"/", "POST /reports", "POST /acknowledge", "GET /unlisted"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "may acknowledge: ", MayAcknowledge(r.Context()))
		})
	}
	return newGuard(Options{
		Tokens:   tokens,
		Policy:   ByRoute(mux, map[string]Right{"GET /": Read, "POST /reports": Report}),
		Open:     "/healthz",
		Browsers: &Browsers{Pages: plainPages{}, Sessions: sessions},
		Log:      slog.New(slog.DiscardHandler),
	}, "", mux)
}

func ask(t *testing.T, g *guard, line string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	body := strings.NewReader(form.Encode())
	request := httptest.NewRequestWithContext(t.Context(), method, "http://localhost"+path, body)
	for _, header := range append(headers, "Content-Type: application/x-www-form-urlencoded") {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	reply := httptest.NewRecorder()
	g.ServeHTTP(reply, request)
	return reply
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func wantReply(t *testing.T, reply *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		t.Errorf("got %d %s, want %d with %q", reply.Code, reply.Body, status, text)
	}
}

func TestEachTokenHasOnlyItsRight(t *testing.T) {
	const (
		needsRead   = "needs WAYBILL_READ_TOKEN or WAYBILL_TOKEN."
		needsReport = "needs WAYBILL_REPORT_TOKEN or WAYBILL_TOKEN."
		needsFull   = "needs WAYBILL_TOKEN."
	)
	g := guarded(allTokens, newMemorySessions())
	for _, c := range []struct {
		token, line string
		status      int
		text        string
	}{
		{"full-secret", "GET /", 200, "true"},
		{"full-secret", "POST /reports", 200, "true"},
		{"full-secret", "POST /acknowledge", 200, "true"},
		{"full-secret", "GET /unlisted", 200, "true"},
		{"read-secret", "GET /", 200, "false"},
		{"read-secret", "HEAD /jobs", 200, ""},
		{"read-secret", "POST /reports", 403, needsReport},
		{"read-secret", "POST /acknowledge", 403, needsFull},
		{"read-secret", "PATCH /jobs/1", 403, needsFull},
		{"read-secret", "GET /unlisted", 403, needsFull},
		{"report-secret", "POST /reports", 200, "false"},
		{"report-secret", "GET /", 403, needsRead},
		{"report-secret", "GET /reports", 403, needsRead},
		{"report-secret", "POST /acknowledge", 403, needsFull},
		{"report-secret", "POST /reports/../acknowledge", 403, needsFull},
		{"wrong", "POST /reports", 401, "Give WAYBILL_REPORT_TOKEN or WAYBILL_TOKEN"},
		{"", "GET /healthz", 200, "false"},
		{"", "GET /healthz/../metrics", 401, ""},
	} {
		t.Run(c.token+" "+c.line, func(t *testing.T) {
			wantReply(t, ask(t, g, c.line, nil, bearer(c.token)), c.status, c.text)
		})
	}
}

func TestAnyTokenGuardsTheServerAndAnUnsetOneMatchesNothing(t *testing.T) {
	for _, tokens := range []Tokens{{Full: "secret"}, {Read: "secret"}, {Report: "secret"}} {
		g := guarded(tokens, newMemorySessions())
		wantReply(t, ask(t, g, "GET /", nil), 401, "")
		wantReply(t, ask(t, g, "POST /reports", nil, bearer(" ")), 401, "")
		wantReply(t, ask(t, g, "POST /sign-in", url.Values{"token": {""}}), 401, "not the token")
	}
}

func TestWithoutATokenOnlyOtherSitesAreRefused(t *testing.T) {
	g := guarded(Tokens{}, newMemorySessions())
	wantReply(t, ask(t, g, "POST /acknowledge", nil), 200, "true")
	wantReply(t, ask(t, g, "POST /reports", nil, "Origin: https://site.example"), 403, "another site")
	wantReply(t, ask(t, g, "POST /reports", nil, "Sec-Fetch-Site: same-site"), 403, "another site")
}
