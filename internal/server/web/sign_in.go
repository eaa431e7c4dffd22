package web

import (
	"cmp"
	"net/http"
)

// SignIn shows the form for the token.
func (p *Pages) SignIn(w http.ResponseWriter, next string, wrong bool) {
	p.render(w, http.StatusUnauthorized, "sign-in", struct {
		page
		Next  string
		Wrong bool
	}{page{Title: "Sign in", Closed: true}, cmp.Or(next, "/"), wrong})
}
