package postgres_test

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/postgres"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestATransactionPoolerIsNoticedWhicheverSessionItLendsNext(t *testing.T) {
	for name, order := range map[string][]int{"the connection's own": {1, 0}, "another": {0, 1}} {
		t.Run(name, func(t *testing.T) {
			db := testserver.PostgreSQL(t).Pooled(testserver.PoolTransactions, 2)
			conn := connect(t, db)
			clients := []sqldb.Conn{connect(t, db), connect(t, db)}
			for _, client := range clients {
				execute(t, client, "BEGIN")
			}
			for _, i := range order { // PgBouncer lends the session that came back last
				execute(t, clients[i], "COMMIT")
			}
			shared, err := conn.(sqldb.Pooled).SharesSessions(t.Context())
			if err != nil || !shared {
				t.Errorf("shared is %v, with the error %v", shared, err)
			}
		})
	}
}

func connect(t *testing.T, db *testserver.DB) sqldb.Conn {
	t.Helper()
	server := connectortest.Connections(t, db, "t")[0].Servers[0]
	conn, err := postgres.Dialect{}.Connect(t.Context(), server, sqldb.Script, connectortest.Quiet)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func execute(t *testing.T, conn sqldb.Conn, statement string) {
	t.Helper()
	if err := conn.Exec(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}
