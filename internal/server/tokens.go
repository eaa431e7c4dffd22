package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

const (
	fullVariable   = "WAYBILL_TOKEN"
	readVariable   = "WAYBILL_READ_TOKEN"
	reportVariable = "WAYBILL_REPORT_TOKEN"
)

// Tokens has the token for each right. One that is empty is not set, and matches nothing.
type Tokens struct {
	Full, Read, Report secret.Password
}

// TokensFromEnv returns the tokens that the environment sets.
func TokensFromEnv() Tokens {
	get := func(variable string) secret.Password {
		return secret.Password(strings.TrimSpace(os.Getenv(variable)))
	}
	return Tokens{Full: get(fullVariable), Read: get(readVariable), Report: get(reportVariable)}
}

// Any reports whether a token is set, which makes a server guarded.
func (t Tokens) Any() bool { return t != Tokens{} }

// ForReporting returns the token that a job sends to its server: the one with the least right that will do.
func (t Tokens) ForReporting() secret.Password { return cmp.Or(t.Report, t.Full) }

// Conceal has the tokens masked in whatever is printed or stored.
func (t Tokens) Conceal(secrets *secret.Scrubber) {
	for _, token := range t.all() {
		secrets.Add(string(token.value))
	}
}

// A token is one of the [Tokens] that is set.
type token struct {
	variable string
	value    secret.Password
	right    Right
}

func (t Tokens) all() []token {
	tokens := []token{{fullVariable, t.Full, Full}, {readVariable, t.Read, Read}, {reportVariable, t.Report, Report}}
	return slices.DeleteFunc(tokens, func(token token) bool { return token.value == "" })
}

// check refuses a token that is set twice, since it would give more right than one of its names says.
func (t Tokens) check() error {
	variables := map[secret.Password]string{}
	for _, token := range t.all() {
		earlier, repeated := variables[token.value]
		if repeated {
			return fmt.Errorf("%s and %s are the same; give each a value of its own", earlier, token.variable)
		}
		variables[token.value] = token.variable
	}
	return nil
}

// match returns the token that was given, or one with no right. Its time does not tell how close a guess came.
func (t Tokens) match(given string) token {
	var matched token
	got := sha256.Sum256([]byte(given))
	for _, token := range t.all() {
		want := sha256.Sum256([]byte(token.value))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			matched = token
		}
	}
	return matched
}
