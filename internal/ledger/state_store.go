package ledger

import (
	"context"
	"crypto/rand"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A stateStore keeps a job's records for a target that cannot.
type stateStore struct {
	connector.Lease
	ledger     *Ledger
	key, token string
}

// StateStore returns the state store of a job key.
func (l *Ledger) StateStore(key string) connector.StateStore {
	return &stateStore{l.Lease("job-" + key), l, key, rand.Text()}
}

func (b *stateStore) Entries(ctx context.Context) (map[int]connector.Entry, error) {
	filled, err := collect(ctx, b.ledger.session, func(e *connector.Entry) []any { return []any{&e.Slot, &e.Body} },
		"SELECT slot, body FROM receipts WHERE job_key = ? AND body <> ''", b.key)
	entries := map[int]connector.Entry{}
	for _, entry := range filled {
		entries[entry.Slot] = entry
	}
	return entries, b.ledger.wrap(err)
}

func (b *stateStore) OtherRunStates(ctx context.Context) ([][]byte, error) {
	bodies, err := collect(ctx, b.ledger.session, func(body *[]byte) []any { return []any{body} },
		"SELECT body FROM receipts WHERE slot = ? AND job_key <> ?", connector.RunStateSlot, b.key)
	return bodies, b.ledger.wrap(err)
}

func (b *stateStore) Claim(ctx context.Context) error {
	return b.ledger.transact(ctx, b.key, func(tx session) error {
		return tx.exec(ctx, "INSERT INTO receipts VALUES (?, ?, ?, '') ON CONFLICT (job_key, "+
			"slot) DO UPDATE SET token = excluded.token", b.key, connector.RunStateSlot, b.token)
	})
}

func (b *stateStore) Share() string { return b.token }

func (b *stateStore) Join(_ context.Context, token string) error {
	b.token = token
	return nil
}

func (b *stateStore) Revoke(ctx context.Context) error {
	next := rand.Text()
	err := b.fenced(ctx, func(tx session) error {
		return tx.exec(ctx, "UPDATE receipts SET token = ? WHERE job_key = ? AND slot = ?", next, b.key, connector.RunStateSlot)
	})
	if err == nil {
		b.token = next
	}
	return err
}

func (b *stateStore) fenced(ctx context.Context, work func(session) error) error {
	return b.ledger.transact(ctx, b.key, func(tx session) error {
		var owned int
		err := tx.row(ctx, "SELECT count(*) FROM receipts WHERE job_key = ? AND slot = ? AND token = ?", b.key,
			connector.RunStateSlot, b.token).Scan(&owned)
		switch {
		case err != nil:
			return err
		case owned == 0:
			return connector.ErrFenced
		}
		return work(tx)
	})
}

func (b *stateStore) Entry(ctx context.Context, slot int) (connector.Entry, error) {
	entry := connector.Entry{Slot: slot}
	err := b.fenced(ctx, func(tx session) error {
		_, err := found(tx.row(ctx, "SELECT body FROM receipts WHERE job_key = ? AND slot = ?", b.key, slot).Scan(&entry.Body))
		return err
	})
	return entry, err
}

func (b *stateStore) set(ctx context.Context, tx session, slot int, body []byte) error {
	return tx.exec(ctx, "INSERT INTO receipts VALUES (?, ?, ?, ?) ON CONFLICT (job_key, "+
		"slot) DO UPDATE SET token = excluded.token, body = excluded.body",
		b.key, slot, b.token, string(body))
}

func (b *stateStore) Put(ctx context.Context, slot int, body []byte) error {
	return b.fenced(ctx, func(tx session) error { return b.set(ctx, tx, slot, body) })
}

func (b *stateStore) Forget(ctx context.Context) error { return b.Reset(ctx, nil) }

func (b *stateStore) Reset(ctx context.Context, owner []byte) error {
	return b.fenced(ctx, func(tx session) error {
		if err := tx.exec(ctx, "DELETE FROM receipts WHERE job_key = ?", b.key); err != nil || owner == nil {
			return err
		}
		return b.set(ctx, tx, connector.RunStateSlot, owner)
	})
}
