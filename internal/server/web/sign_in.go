package web

import (
	"net/http"

	"github.com/waybill-sync/waybill/internal/server"
)

type signInPage struct {
	page
	server.SignInForm
}

// SignIn shows the form for a token.
func (p *Pages) SignIn(w http.ResponseWriter, status int, form server.SignInForm) {
	p.render(w, status, "sign-in", signInPage{page{Title: "Sign in", Closed: true}, form})
}

// Unavailable says that a session cannot be checked, started or ended.
func (p *Pages) Unavailable(w http.ResponseWriter, heading string) {
	p.render(w, http.StatusServiceUnavailable, "error", &problem{
		page:    page{Title: heading, Closed: true},
		Heading: heading,
		Detail:  "The server's log says why.",
	})
}
