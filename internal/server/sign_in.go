package server

import (
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Browsers is what a server needs in order to let browsers sign in.
type Browsers struct {
	Pages    Pages
	Sessions SessionStore
}

// Pages shows a browser why it is not served.
type Pages interface {
	// SignIn shows the form that posts "token" and "next" to /sign-in.
	SignIn(w http.ResponseWriter, status int, form SignInForm)
	// Unavailable says that the ledger is out of reach, with the status 503.
	Unavailable(w http.ResponseWriter, heading string)
}

// A SignInForm asks for a token.
type SignInForm struct {
	// Next is the path to go on to.
	Next string
	// Notice says what was wrong with the last try, if there was one.
	Notice string
}

const maxFormBytes = 16 << 10

// ownPath matches a path that no browser takes for another site.
var ownPath = regexp.MustCompile(`^/([\w?][^\\\s]*)?$`)

func (g *guard) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	next := r.PostFormValue("next")
	if !ownPath.MatchString(next) || strings.HasPrefix(next, "/sign-") {
		next = "/"
	}
	given, wait := g.tryToken(r, r.PostFormValue("token"))
	switch {
	case wait > 0:
		g.showForm(w, next, tooManyGuesses(wait))
	case given.right == None:
		g.showForm(w, next, wrongToken)
	case !given.signsIn():
		g.showForm(w, next, cannotSignIn)
	default:
		if err := g.startSession(w, r, given); err != nil {
			g.unavailable(w, r, "You cannot be signed in just now", err)
			return
		}
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

// signOut leaves the cookie if the session could not be ended, so that the user can try again.
func (g *guard) signOut(w http.ResponseWriter, r *http.Request) {
	if err := g.endSession(r); err != nil {
		g.unavailable(w, r, "You cannot be signed out just now", err)
		return
	}
	setCookie(w, r, "", -time.Second)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
