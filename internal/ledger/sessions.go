package ledger

import (
	"context"
	"time"
)

// A BrowserSession is one sign-in to the servers that share the ledger.
type BrowserSession struct {
	// ID is a hash of the browser's cookie.
	ID string
	// Signature ties the cookie to the token that it was given for.
	Signature string
	Expires   time.Time
}

// StartSession stores a session, and removes those that have expired.
func (l *Ledger) StartSession(ctx context.Context, s BrowserSession) error {
	return l.transact(ctx, "sessions", func(tx session) error {
		if err := tx.exec(ctx, "DELETE FROM sessions WHERE expires_at <= ?", time.Now().UnixMilli()); err != nil {
			return err
		}
		return tx.exec(ctx, "INSERT INTO sessions VALUES (?, ?, ?)", s.ID, s.Signature, s.Expires.UnixMilli())
	})
}

// SessionSignature returns the signature of a session, or "" if it is unknown, ended or expired.
func (l *Ledger) SessionSignature(ctx context.Context, id string) (string, error) {
	var signature string
	row := l.row(ctx, "SELECT signature FROM sessions WHERE id = ? AND expires_at > ?", id, time.Now().UnixMilli())
	_, err := found(row.Scan(&signature))
	return signature, l.wrap(err)
}

// EndSession removes a session, if there is one.
func (l *Ledger) EndSession(ctx context.Context, id string) error {
	_, err := l.change(ctx, "DELETE FROM sessions WHERE id = ?", id)
	return err
}
