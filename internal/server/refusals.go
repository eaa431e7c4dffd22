package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A refusal says why the guard did not pass a request on.
type refusal struct {
	status  int
	message string
	// retryAfter is in seconds, and 0 if waiting will not help.
	retryAfter int
}

var (
	wrongToken   = refusal{status: http.StatusUnauthorized, message: "That is not the token."}
	cannotSignIn = refusal{
		status:  http.StatusForbidden,
		message: "That token can only send reports. Signing in needs " + Read.givenBy() + ".",
	}
)

func noToken(needed Right) refusal {
	return refusal{status: http.StatusUnauthorized, message: "Give " + needed.givenBy() + " as a bearer token."}
}

func tooLittleRight(needed Right) refusal {
	return refusal{status: http.StatusForbidden, message: "That needs " + needed.givenBy() + "."}
}

func notForSessions(needed Right) refusal {
	return refusal{
		status:  http.StatusForbidden,
		message: "Being signed in is not enough. That needs " + needed.givenBy() + " as a bearer token.",
	}
}

func tooManyGuesses(wait time.Duration) refusal {
	seconds := int(math.Ceil(wait.Seconds()))
	return refusal{
		status:     http.StatusTooManyRequests,
		message:    fmt.Sprintf("Too many wrong tokens have come from your address. Try again in %d s.", seconds),
		retryAfter: seconds,
	}
}

func (f refusal) setHeaders(w http.ResponseWriter) {
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if f.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(f.retryAfter))
	}
}

// refuse answers a program in JSON, and a browser with the form to sign in.
func (g *guard) refuse(w http.ResponseWriter, r *http.Request, why refusal) {
	if !g.wantsPage(r) {
		why.setHeaders(w)
		Refuse(w, why.status, why.message)
		return
	}
	if why.status == http.StatusUnauthorized {
		why.message = "" // the form itself asks for the token
	}
	next := "/"
	if reads(r) {
		next = r.URL.RequestURI()
	}
	g.showForm(w, next, why)
}

func (g *guard) showForm(w http.ResponseWriter, next string, why refusal) {
	why.setHeaders(w)
	g.Browsers.Pages.SignIn(w, why.status, SignInForm{Next: next, Notice: why.message})
}

// unavailable answers a request that failed because the sessions are out of reach.
func (g *guard) unavailable(w http.ResponseWriter, r *http.Request, heading string, cause error) {
	if !errors.Is(r.Context().Err(), context.Canceled) {
		g.Log.Error(fmt.Sprintf("a browser's session: %v", cause))
	}
	if g.wantsPage(r) {
		g.Browsers.Pages.Unavailable(w, heading)
		return
	}
	Refuse(w, http.StatusServiceUnavailable, heading+"; the server's log says why.")
}

func (g *guard) wantsPage(r *http.Request) bool {
	return g.Browsers != nil && strings.Contains(r.Header.Get("Accept"), "text/html")
}

func (g *guard) warnOfGuesses(r *http.Request) {
	g.warnings.Do(func() {
		sender := g.Proxies.sender(r)
		warning := fmt.Sprintf("too many wrong tokens have come from %s, so all its tokens are refused for now", sender)
		if g.Browsers != nil && len(g.Proxies) == 0 && r.Header.Get("X-Forwarded-For") != "" {
			warning += "; if that is your proxy, name it with --trusted-proxy"
		}
		g.Log.Warn(warning)
	})
}
