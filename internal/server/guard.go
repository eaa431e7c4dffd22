package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
)

type guard struct {
	Options
	host    string
	next    http.Handler
	asked   *atomic.Bool
	origins http.CrossOriginProtection
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	forms := g.SignIn != nil && g.Token != ""
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	acknowledges := r.Method == http.MethodPost && r.URL.Path == "/acknowledge"
	switch {
	case g.Token == "" && !g.local(r):
		// A web page can reach loopback by making its own name resolve to it.
		Refuse(w, http.StatusForbidden, "Without WAYBILL_TOKEN, only requests for localhost are served.")
	case g.origins.Check(r) != nil:
		Refuse(w, http.StatusForbidden, "A page of another site may change nothing here.")
	case forms && r.Method == http.MethodPost && r.URL.Path == "/sign-in":
		g.signIn(w, r)
	case forms && r.Method == http.MethodPost && r.URL.Path == "/sign-out":
		g.signOut(w, r)
	case g.Token == "", r.URL.Path == g.Open, g.bears(r), forms && (reads || acknowledges) && g.signedIn(r):
		ctx, cancel := context.WithTimeout(r.Context(), 2*RequestTimeout)
		defer cancel()
		if g.Token == "" || r.URL.Path != g.Open {
			ctx = context.WithValue(ctx, rightKey{}, Full)
		}
		g.asked.Store(true)
		g.next.ServeHTTP(w, r.WithContext(ctx))
	case forms && reads && strings.Contains(r.Header.Get("Accept"), "text/html"):
		w.Header().Set("WWW-Authenticate", "Bearer")
		g.SignIn(w, r.URL.RequestURI(), false)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		Refuse(w, http.StatusUnauthorized, "Give WAYBILL_TOKEN as a bearer token.")
	}
}

func (g *guard) bears(r *http.Request) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && g.isToken(given)
}

func (g *guard) isToken(given string) bool {
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(g.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (g *guard) local(r *http.Request) bool {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	return host == "" || net.ParseIP(host) != nil || strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.host)
}
