package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func guarded(token string) *guard {
	return &guard{
		Options: Options{Token: token, Open: "/healthz", SignIn: func(w http.ResponseWriter, _ string, _ bool) {
			w.WriteHeader(http.StatusTeapot)
		}},
		next: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), asked: new(atomic.Bool),
	}
}

func ask(t *testing.T, g *guard, line string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequestWithContext(t.Context(), method, "http://localhost"+path, strings.NewReader(form.Encode()))
	reply := httptest.NewRecorder()
	for _, header := range append(headers, "Content-Type: application/x-www-form-urlencoded") {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	g.ServeHTTP(reply, request)
	return reply
}

func TestASessionLetsABrowserReadAndNoMore(t *testing.T) {
	g := guarded("a long secret")
	issued := ask(t, g, "POST /sign-in", url.Values{"token": {g.Token}}).Header().Get("Set-Cookie")
	if strings.Contains(issued, "secret") || !strings.Contains(issued, "HttpOnly; SameSite=Lax") {
		t.Errorf("the cookie is %s", issued)
	}
	cookie, expired := "Cookie: "+strings.Split(issued, ";")[0], "Cookie: "+sessionCookie+"="+g.session("1")
	for _, c := range []struct {
		guard        *guard
		line, header string
		want         int
	}{
		{g, "GET /", cookie, 200}, {g, "POST /api/v1/reports", cookie, 401}, {g, "PATCH /jobs/1", cookie, 401},
		{guarded("another"), "GET /", cookie, 401},
		{g, "GET /", expired, 401}, {g, "GET /", strings.Replace(cookie, "=", "=9", 1), 401},
		{g, "GET /", "Accept: text/html", 418}, {g, "POST /sign-in", "Accept: text/html", 418},
		{g, "GET /healthz", "Accept: */*", 200},
		{g, "GET /healthz/../metrics", "Accept: */*", 401}, {g, "POST /sign-out", "Sec-Fetch-Site: cross-site", 403},
		{guarded(""), "POST /api/v1/reports", "Origin: https://site.example", 403},
		{guarded(""), "POST /api/v1/reports", "Sec-Fetch-Site: same-site", 403},
		{guarded(""), "POST /api/v1/reports", "User-Agent: Java", 200},
	} {
		if got := ask(t, c.guard, c.line, nil, c.header).Code; got != c.want {
			t.Errorf("%s with %s: got %d, want %d", c.line, c.header, got, c.want)
		}
	}
}

func TestSigningInLeadsToNoOtherSite(t *testing.T) {
	g := guarded("secret")
	for next, want := range map[string]string{
		"/runs/1?a=b":          "/runs/1?a=b",
		"/?date=2026-03-01":    "/?date=2026-03-01",
		"//site.example":       "/",
		`/\site.example`:       "/",
		"/\t/site.example":     "/",
		"https://site.example": "/",
	} {
		reply := ask(t, g, "POST /sign-in", url.Values{"token": {"secret"}, "next": {next}})
		if got := fmt.Sprint(reply.Code, " ", reply.Header().Get("Location")); got != "303 "+want {
			t.Errorf("%q: got %s", next, got)
		}
	}
}
