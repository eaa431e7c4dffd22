package server

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/waybill-sync/waybill/internal/ledger"
)

// A session is a cookie of random text. The ledger has its hash, so that signing out ends it on every server, and its
// signature by the token that was given, so that it has that token's right and ends when that token changes.
const (
	sessionCookie = "waybill_session"
	sessionLife   = 30 * 24 * time.Hour
)

// A SessionStore keeps sessions where every server sees them. [ledger.Ledger] is one.
type SessionStore interface {
	StartSession(ctx context.Context, s ledger.BrowserSession) error
	// SessionSignature returns "" for a session that is unknown, ended or expired.
	SessionSignature(ctx context.Context, id string) (string, error)
	EndSession(ctx context.Context, id string) error
}

// sessionRight returns the right of the token with which a request's browser signed in, if it did.
func (g *guard) sessionRight(r *http.Request) (Right, error) {
	cookie := cookieOf(r)
	if g.Browsers == nil || cookie == "" {
		return None, nil
	}
	stored, err := g.Browsers.Sessions.SessionSignature(r.Context(), sessionID(cookie))
	if err != nil {
		return None, err
	}
	for _, token := range g.Tokens.all() {
		if token.signsIn() && hmac.Equal([]byte(stored), []byte(token.sign(cookie))) {
			return token.right, nil
		}
	}
	return None, nil
}

// startSession takes the place of any session that the browser had, which it could no longer sign out of.
func (g *guard) startSession(w http.ResponseWriter, r *http.Request, given token) error {
	if err := g.endSession(r); err != nil {
		return err
	}
	cookie := rand.Text()
	err := g.Browsers.Sessions.StartSession(r.Context(), ledger.BrowserSession{
		ID:        sessionID(cookie),
		Signature: given.sign(cookie),
		Expires:   time.Now().Add(sessionLife),
	})
	if err != nil {
		return err
	}
	setCookie(w, r, cookie, sessionLife)
	return nil
}

func (g *guard) endSession(r *http.Request) error {
	cookie := cookieOf(r)
	if cookie == "" {
		return nil
	}
	return g.Browsers.Sessions.EndSession(r.Context(), sessionID(cookie))
}

func sessionID(cookie string) string {
	sum := sha256.Sum256([]byte(cookie))
	return hex.EncodeToString(sum[:])
}

func (t token) signsIn() bool { return t.right.includes(Read) }

// sign covers the cookie, which is not stored, so a reader of the ledger cannot test guesses against a signature.
func (t token) sign(cookie string) string {
	signature := hmac.New(sha256.New, []byte(t.value))
	signature.Write([]byte("waybill session " + cookie))
	return hex.EncodeToString(signature.Sum(nil))
}

func cookieOf(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie deletes the cookie if life is negative.
func setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name:     sessionCookie,
		Value:    value,
		Path:     "/",
		MaxAge:   int(life.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   OverHTTPS(r),
	})
}

// OverHTTPS reports whether the client used HTTPS, with this server or with a proxy in front of it.
func OverHTTPS(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}
