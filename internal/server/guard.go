package server

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// acknowledgePath is the one path to which a session may post.
const acknowledgePath = "/acknowledge"

// A guard passes on only the requests that have the right which they need.
type guard struct {
	Options
	host    string
	next    http.Handler
	origins http.CrossOriginProtection
	guesses *guessLimiter
	// warnings keeps a guesser from filling the log.
	warnings rate.Sometimes
	asked    atomic.Bool
}

func newGuard(o Options, host string, next http.Handler) *guard {
	if o.Policy == nil {
		o.Policy = func(*http.Request) Right { return Full }
	}
	return &guard{
		Options:  o,
		host:     host,
		next:     next,
		guesses:  newGuessLimiter(),
		warnings: rate.Sometimes{Interval: time.Minute},
	}
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	ctx, cancel := context.WithTimeout(r.Context(), 2*RequestTimeout)
	defer cancel()
	r = r.WithContext(ctx)
	switch {
	case !g.Tokens.Any() && !g.local(r):
		// A web page can reach loopback by making its own name resolve to it.
		Refuse(w, http.StatusForbidden, "Without WAYBILL_TOKEN, only requests for localhost are served.")
	case g.origins.Check(r) != nil:
		Refuse(w, http.StatusForbidden, "A page of another site may change nothing here.")
	case !g.Tokens.Any():
		g.serve(w, r, Full)
	case g.Open != "" && r.URL.Path == g.Open:
		g.serve(w, r, None)
	case g.Browsers != nil && postsTo(r, "/sign-in"):
		g.signIn(w, r)
	case g.Browsers != nil && postsTo(r, "/sign-out"):
		g.signOut(w, r)
	default:
		g.authorize(w, r)
	}
}

// authorize tries the session before the bearer token, so that no one's guesses hold up a browser that is signed in.
func (g *guard) authorize(w http.ResponseWriter, r *http.Request) {
	needed := g.Policy(r)
	session, err := g.sessionRight(r)
	if err != nil {
		g.unavailable(w, r, "The ledger cannot be read just now", err)
		return
	}
	sessionApplies := reads(r) || postsTo(r, acknowledgePath)
	if sessionApplies && session.includes(needed) {
		g.serve(w, r, session)
		return
	}
	bearer, wait := g.tryToken(r, bearerToken(r))
	switch {
	case wait > 0:
		g.refuse(w, r, tooManyGuesses(wait))
	case bearer.right.includes(needed):
		g.serve(w, r, bearer.right)
	case bearer.right != None, session != None && sessionApplies:
		g.refuse(w, r, tooLittleRight(needed))
	case session != None:
		g.refuse(w, r, notForSessions(needed))
	default:
		g.refuse(w, r, noToken(needed))
	}
}

// tryToken returns the token that was given, which has no right if it is wrong, or else how long the client must wait.
func (g *guard) tryToken(r *http.Request, given string) (token, time.Duration) {
	given = strings.TrimSpace(given)
	if given == "" {
		return token{}, 0
	}
	matched := g.Tokens.match(given)
	wait := g.guesses.try(g.Proxies.client(r), given, matched.right != None, time.Now())
	if wait > 0 {
		g.warnOfGuesses(r)
		return token{}, wait
	}
	return matched, 0
}

func (g *guard) serve(w http.ResponseWriter, r *http.Request, right Right) {
	g.asked.Store(true)
	g.next.ServeHTTP(w, r.WithContext(withRight(r.Context(), right)))
}

func (g *guard) local(r *http.Request) bool {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	return host == "" || net.ParseIP(host) != nil ||
		strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.host)
}

func bearerToken(r *http.Request) string {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return given
}

func postsTo(r *http.Request, path string) bool {
	return r.Method == http.MethodPost && r.URL.Path == path
}
