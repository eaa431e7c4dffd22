package server

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/ledger"
)

// memorySessions fails with err, if that is set.
type memorySessions struct {
	signatures map[string]string
	err        error
}

func newMemorySessions() *memorySessions { return &memorySessions{signatures: map[string]string{}} }

func (m *memorySessions) StartSession(_ context.Context, s ledger.BrowserSession) error {
	if m.err == nil {
		m.signatures[s.ID] = s.Signature
	}
	return m.err
}

func (m *memorySessions) SessionSignature(_ context.Context, id string) (string, error) {
	return m.signatures[id], m.err
}

func (m *memorySessions) EndSession(_ context.Context, id string) error {
	if m.err == nil {
		delete(m.signatures, id)
	}
	return m.err
}

// signIn returns the header that the browser sends from then on.
func signIn(t *testing.T, g *guard, token string, headers ...string) string {
	t.Helper()
	issued := ask(t, g, "POST /sign-in", url.Values{"token": {token}}, headers...).Header().Get("Set-Cookie")
	if strings.Contains(issued, token) || !strings.Contains(issued, "HttpOnly; SameSite=Lax") {
		t.Fatalf("the cookie is %q", issued)
	}
	cookie, _, _ := strings.Cut(issued, ";")
	return "Cookie: " + cookie
}

func TestASessionReadsAndOnlyTheFullTokensAcknowledges(t *testing.T) {
	g := guarded(allTokens, newMemorySessions())
	full, read := signIn(t, g, "full-secret"), signIn(t, g, "read-secret")
	wantReply(t, ask(t, g, "GET /", nil, full), 200, "true")
	wantReply(t, ask(t, g, "POST /acknowledge", nil, full), 200, "true")
	wantReply(t, ask(t, g, "POST /acknowledge", nil, full, "Sec-Fetch-Site: cross-site"), 403, "another site")
	for _, line := range []string{"POST /reports", "PATCH /jobs/1", "PUT /acknowledge", "POST /acknowledge/more"} {
		wantReply(t, ask(t, g, line, nil, full), 403, "as a bearer token")
	}
	wantReply(t, ask(t, g, "GET /", nil, read), 200, "false")
	refused := ask(t, g, "POST /acknowledge", nil, read, "Accept: text/html")
	wantReply(t, refused, 403, "for /: That needs WAYBILL_TOKEN.")
	wantReply(t, ask(t, g, "GET /", nil, read+"X"), 401, "bearer token")
	wantReply(t, ask(t, g, "GET /runs/1?a=b", nil, "Accept: text/html"), 401, "the form for /runs/1?a=b: \n")
}

func TestTheReportTokenCannotSignIn(t *testing.T) {
	reply := ask(t, guarded(allTokens, newMemorySessions()), "POST /sign-in", url.Values{"token": {"report-secret"}})
	wantReply(t, reply, 403, "can only send reports")
	if cookie := reply.Header().Get("Set-Cookie"); cookie != "" {
		t.Errorf("the cookie %s was set", cookie)
	}
}

func TestSigningOutOrInAgainEndsOnlyThatSession(t *testing.T) {
	g := guarded(allTokens, newMemorySessions())
	first, other := signIn(t, g, "read-secret"), signIn(t, g, "full-secret")
	second := signIn(t, g, "full-secret", first)
	wantReply(t, ask(t, g, "GET /", nil, first), 401, "")
	wantReply(t, ask(t, g, "POST /sign-out", nil, second, "Sec-Fetch-Site: cross-site"), 403, "another site")
	wantReply(t, ask(t, g, "GET /", nil, second), 200, "")
	wantReply(t, ask(t, g, "POST /sign-out", nil, second), 303, "")
	wantReply(t, ask(t, g, "GET /", nil, second), 401, "")
	wantReply(t, ask(t, g, "GET /", nil, other), 200, "")
}

func TestASessionHasTheRightThatItsTokenHasNow(t *testing.T) {
	sessions := newMemorySessions()
	g := guarded(allTokens, sessions)
	full, read := signIn(t, g, "full-secret"), signIn(t, g, "read-secret")

	changed := guarded(Tokens{Full: "new-secret", Read: "read-secret"}, sessions)
	wantReply(t, ask(t, changed, "GET /", nil, full), 401, "")
	wantReply(t, ask(t, changed, "GET /", nil, read), 200, "false")

	lowered := guarded(Tokens{Read: "full-secret", Report: "read-secret"}, sessions)
	wantReply(t, ask(t, lowered, "GET /", nil, full), 200, "false")
	wantReply(t, ask(t, lowered, "GET /", nil, read), 401, "")
}

func TestWhatIsStoredIsNoCookieAndNoToken(t *testing.T) {
	sessions := newMemorySessions()
	g := guarded(allTokens, sessions)
	_, cookie, _ := strings.Cut(signIn(t, g, "full-secret"), "=")
	stored := fmt.Sprint(sessions.signatures)
	if len(sessions.signatures) != 1 || strings.Contains(stored, cookie) || strings.Contains(stored, "secret") {
		t.Errorf("the sessions are %s", stored)
	}
	for id, signature := range sessions.signatures {
		wantReply(t, ask(t, g, "GET /", nil, "Cookie: "+sessionCookie+"="+id), 401, "")
		wantReply(t, ask(t, g, "GET /", nil, "Cookie: "+sessionCookie+"="+signature), 401, "")
	}
}

func TestALedgerThatIsDownIsNotTakenForASignOut(t *testing.T) {
	sessions := newMemorySessions()
	g := guarded(allTokens, sessions)
	cookie := signIn(t, g, "full-secret")
	sessions.err = errors.New("no connection")
	wantReply(t, ask(t, g, "GET /", nil, cookie), 503, `{"errors":["The ledger cannot be read`)
	wantReply(t, ask(t, g, "GET /", nil, cookie, "Accept: text/html"), 503, "a page: The ledger cannot be read")
	wantReply(t, ask(t, g, "POST /sign-in", url.Values{"token": {"full-secret"}}), 503, "cannot be signed in")
	reply := ask(t, g, "POST /sign-out", nil, cookie)
	wantReply(t, reply, 503, "cannot be signed out")
	if set := reply.Header().Get("Set-Cookie"); set != "" {
		t.Errorf("the cookie of a session that goes on was changed to %s", set)
	}
}

func TestSigningInLeadsToNoOtherSite(t *testing.T) {
	g := guarded(allTokens, newMemorySessions())
	for next, want := range map[string]string{
		"/runs/1?a=b":          "/runs/1?a=b",
		"/?date=2026-03-01":    "/?date=2026-03-01",
		"//site.example":       "/",
		`/\site.example`:       "/",
		"/\t/site.example":     "/",
		"https://site.example": "/",
	} {
		reply := ask(t, g, "POST /sign-in", url.Values{"token": {"full-secret"}, "next": {next}})
		if got := fmt.Sprint(reply.Code, " ", reply.Header().Get("Location")); got != "303 "+want {
			t.Errorf("%q: got %s", next, got)
		}
	}
}
