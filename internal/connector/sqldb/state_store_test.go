package sqldb_test

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// claim opens the state store of the table t as a run does.
func claim(t *testing.T, db *testserver.DB) connector.StateStore {
	t.Helper()
	writer := &sqldb.Writer{Connections: connectortest.Connections(t, db, "t")}
	targets, err := writer.Open(t.Context(), connector.TargetOptions{Key: db.Name, Log: connectortest.Quiet})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = targets[0].Close() })
	provider, _ := targets[0].(connector.StateProvider)
	recoverer, _ := targets[0].(connector.Recoverer)
	states, err := provider.StateStore(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(recoverer.KillSessions(t.Context(), connector.RunStateSlot), states.Claim(t.Context())); err != nil {
		t.Fatal(err)
	}
	return states
}

func TestAStateStoreIsNotHeldUpByItsOwnLostTransaction(t *testing.T) {
	for name, engine := range map[string]testserver.Engine{"postgresql": testserver.PostgreSQL, "mysql": testserver.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var armed atomic.Bool
			states := claim(t, engine(t).Behind(func(toServer bool, data []byte) testserver.Fate {
				if toServer && bytes.Contains(data, []byte("COMMIT")) && armed.Swap(false) {
					return testserver.Strand
				}
				return testserver.Pass
			}))
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			put := func() error { return states.Put(ctx, connector.RunStateSlot, []byte(`"new"`)) }
			read := func() error {
				_, err := states.Entry(ctx, connector.RunStateSlot)
				return err
			}
			for _, lost := range []func() error{put, read} {
				armed.Store(true)
				if err := lost(); !errors.Is(err, connector.ErrTransient) {
					t.Fatalf("a lost COMMIT returned %v", err)
				}
				if err := put(); err != nil {
					t.Fatalf("the next transaction returned %v", err)
				}
			}
			if entry, err := states.Entry(ctx, connector.RunStateSlot); err != nil || string(entry.Body) != `"new"` {
				t.Errorf("the owner record is %q, %v", entry.Body, err)
			}
		})
	}
}
