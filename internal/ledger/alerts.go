package ledger

import (
	"context"
	"encoding/json"
	"time"
)

// AlertsRemembered is how long a problem is watched for clearing, if nothing changes on its day.
const AlertsRemembered = 35 * 24 * time.Hour

// noDay has the row that says when the days were last looked at.
const noDay = ""

// LastLook returns the time given to [Ledger.NoteLook], or zero.
func (l *Ledger) LastLook(ctx context.Context) (at time.Time, _ error) {
	_, err := found(l.row(ctx, "SELECT record FROM alerts WHERE day = ?", noDay).Scan(jsonOf(&at)))
	return at, l.wrap(err)
}

// NoteLook records that every problem up to some time has been alerted.
func (l *Ledger) NoteLook(ctx context.Context, at time.Time) error {
	_, err := l.change(ctx, "INSERT INTO alerts VALUES (?, '', ?) ON CONFLICT (day, slot) DO UPDATE SET record = excluded.record",
		noDay, `"`+at.UTC().Format(time.RFC3339)+`"`)
	return err
}

// An Alert is the last thing that was said of one slot of a day.
type Alert struct {
	Slot string
	Body json.RawMessage
}

// AlertedDays returns the days that have an alert which has not cleared, from some day on.
func (l *Ledger) AlertedDays(ctx context.Context, from string) ([]string, error) {
	days, err := collect(ctx, l.session, itself[string], "SELECT DISTINCT day FROM alerts WHERE day >= ?", from)
	return days, l.wrap(err)
}

// Alerts returns those of a day that have not cleared.
func (l *Ledger) Alerts(ctx context.Context, day string) ([]Alert, error) {
	alerts, err := collect(ctx, l.session, func(a *Alert) []any {
		return []any{&a.Slot, jsonOf(&a.Body)}
	}, "SELECT slot, record FROM alerts WHERE day = ? ORDER BY slot", day)
	return alerts, l.wrap(err)
}

// Alert puts an alert in the outbox, and in the same transaction notes it as open or, if it clears one, forgets that.
func (l *Ledger) Alert(ctx context.Context, day, key string, alert Alert, clears bool) error {
	return l.transact(ctx, "", func(tx session) error {
		err := tx.exec(ctx, "DELETE FROM alerts WHERE day = ? AND slot = ?", day, alert.Slot)
		if err == nil && !clears {
			err = tx.exec(ctx, "INSERT INTO alerts VALUES (?, ?, ?)", day, alert.Slot, string(alert.Body))
		}
		if err != nil {
			return err
		}
		return post(ctx, tx, key, Webhook, alert.Body)
	})
}
