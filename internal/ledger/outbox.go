package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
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

// alertsLock keeps two servers from each claiming some of the alerts.
const alertsLock = "alerts in the outbox"

// A Backlog says when the alerts that wait were raised, and until when they are claimed or held.
type Backlog struct {
	Count                     int
	Oldest, Newest, HeldUntil time.Time
}

// AlertBacklog describes the alerts in the outbox.
func (l *Ledger) AlertBacklog(ctx context.Context) (Backlog, error) {
	backlog, err := alertBacklog(ctx, l.session)
	return backlog, l.wrap(err)
}

func alertBacklog(ctx context.Context, s session) (Backlog, error) {
	const query = `SELECT count(*), coalesce(min(created_at), 0), coalesce(max(created_at), 0),
		coalesce(max(claimed_until), 0) FROM outbox WHERE destination = ?`
	var count int
	var oldest, newest, held int64
	err := s.row(ctx, query, Webhook).Scan(&count, &oldest, &newest, &held)
	return Backlog{count, time.UnixMilli(oldest), time.UnixMilli(newest), time.UnixMilli(held)}, err
}

// A ClaimedAlert is one that this process alone may send.
type ClaimedAlert struct {
	Message
	Body json.RawMessage
}

// ClaimAlerts is [Ledger.Claim] for all the alerts that wait, which it returns oldest first.
// It returns none while any of them is claimed or held.
func (l *Ledger) ClaimAlerts(ctx context.Context, lease time.Duration) ([]ClaimedAlert, error) {
	const claim = "UPDATE outbox SET claimed_until = ? WHERE destination = ? RETURNING id, idempotency_key, tries, body"
	fields := func(a *ClaimedAlert) []any { return []any{&a.ID, &a.Key, &a.Tries, jsonOf(&a.Body)} }
	var alerts []ClaimedAlert
	err := l.transact(ctx, alertsLock, func(tx session) error {
		now := time.Now()
		backlog, err := alertBacklog(ctx, tx)
		if err != nil || backlog.HeldUntil.After(now) {
			return err
		}
		alerts, err = collect(ctx, tx, fields, claim, now.Add(lease).UnixMilli(), Webhook)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(alerts, func(a, b ClaimedAlert) int { return cmp.Compare(a.ID, b.ID) })
	return alerts, nil
}

// AlertsDelivered takes alerts out of the outbox, and holds any that were raised meanwhile for a pause.
func (l *Ledger) AlertsDelivered(ctx context.Context, alerts []ClaimedAlert, pause time.Duration) error {
	return l.transact(ctx, alertsLock, func(tx session) error {
		for _, alert := range alerts {
			if err := tx.exec(ctx, "DELETE FROM outbox WHERE id = ?", alert.ID); err != nil {
				return err
			}
		}
		until := time.Now().Add(pause).UnixMilli()
		return tx.exec(ctx, "UPDATE outbox SET claimed_until = ? WHERE destination = ? AND claimed_until < ?",
			until, Webhook, until)
	})
}

// AlertsUndelivered notes why alerts still wait, and holds them for a pause.
func (l *Ledger) AlertsUndelivered(ctx context.Context, alerts []ClaimedAlert, why string, pause time.Duration) error {
	const hold = "UPDATE outbox SET claimed_until = ?, tries = tries + 1, last_error = ? WHERE id = ?"
	return l.transact(ctx, alertsLock, func(tx session) error {
		until := time.Now().Add(pause).UnixMilli()
		for _, alert := range alerts {
			if err := tx.exec(ctx, hold, until, why, alert.ID); err != nil {
				return err
			}
		}
		return nil
	})
}
