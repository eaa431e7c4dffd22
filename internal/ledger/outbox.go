package ledger

import (
	"context"
	"time"
)

// A Message is a report or an alert in the outbox.
type Message struct {
	ID          int64
	Key         string
	Destination string
	Tries       int
}

// Webhook is the destination of alerts. Its URL is not stored, as such a URL is itself a secret.
const Webhook = "webhook"

func post(ctx context.Context, tx session, key, destination string, body []byte) error {
	return tx.exec(ctx, "INSERT INTO outbox (idempotency_key, destination, body, created_at) VALUES (?, ?, ?, "+
		"?) ON CONFLICT DO NOTHING",
		key, destination, string(body), time.Now().UnixMilli())
}

// Waiting lists the reports in the outbox, the least tried and then the oldest first, so that
// one that is always refused holds up no other.
func (l *Ledger) Waiting(ctx context.Context) ([]Message, error) {
	return l.letters(ctx, "destination <> ? ORDER BY tries, id")
}

// WaitingAlerts lists the alerts in the outbox, oldest first.
func (l *Ledger) WaitingAlerts(ctx context.Context) ([]Message, error) {
	return l.letters(ctx, "destination = ? ORDER BY id")
}

func (l *Ledger) letters(ctx context.Context, clauses string) ([]Message, error) {
	letters, err := collect(ctx, l.session, func(letter *Message) []any {
		return []any{&letter.ID, &letter.Key, &letter.Destination, &letter.Tries}
	},
		"SELECT id, idempotency_key, destination, tries FROM outbox WHERE "+clauses, Webhook)
	return letters, l.wrap(err)
}

// Claim gives one process at a time the right to send a letter, and returns its
// body. That is nil if the letter has been delivered, or another process has it.
// A claim lapses by itself, in case its holder is killed.
func (l *Ledger) Claim(ctx context.Context, letter Message, lease time.Duration) (body []byte, err error) {
	now := time.Now()
	err = l.transact(ctx, "", func(tx session) error {
		_, err := found(tx.row(ctx, "UPDATE outbox SET claimed_until = ? WHERE id = ? AND claimed_until <= ? RETURNING body",
			now.Add(lease).UnixMilli(), letter.ID, now.UnixMilli()).Scan(&body))
		return err
	})
	return body, err
}

// Delivered takes a letter out of the outbox.
func (l *Ledger) Delivered(ctx context.Context, letter Message) error {
	_, err := l.change(ctx, "DELETE FROM outbox WHERE id = ?", letter.ID)
	return err
}

// Undelivered gives up a claim, and notes why the letter still waits.
func (l *Ledger) Undelivered(ctx context.Context, letter Message, cause string) error {
	_, err := l.change(ctx, "UPDATE outbox SET claimed_until = 0, tries = tries + 1, last_error = ? WHERE id = ?", cause,
		letter.ID)
	return err
}

// Unclaim frees a letter whose sender is known to be gone.
func (l *Ledger) Unclaim(ctx context.Context, key string) error {
	_, err := l.change(ctx, "UPDATE outbox SET claimed_until = 0 WHERE idempotency_key = ?", key)
	return err
}
