package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestALedgerMayBeANamedConnection(t *testing.T) {
	server, file := testserver.PostgreSQL(t), testserver.SQLite(t)
	t.Setenv("WAYBILL_LEDGER", "@runs")
	for url, name := range map[string]string{
		server.Ledger(): server.Name, server.Login(): server.Name, file.Ledger(): file.Name, file.URL(): file.Name,
	} {
		t.Setenv("WAYBILL_CONNECTION_RUNS", url)
		l, err := ledger.Open(t.Context(), "", new(secret.Scrubber))
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(l.Path(), name) || l.Local() != (name == file.Name) || strings.Contains(l.Path(), "sqlite:") {
			t.Errorf("%s opened %s", url, l.Path())
		}
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestAConnectionThatCannotBeALedgerIsABadAddress(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("WAYBILL_CONNECTION_SHOP", "mysql://etl:hunter2@db/shop")
	t.Setenv("WAYBILL_CONNECTION_RUNS", "postgres://etl:hunter2@db/runs")
	t.Setenv("WAYBILL_CONNECTION_SLASH", "postgres://etl:a@127.0.0.1:1/hunter2@127.0.0.1:1/runs")
	for address, cause := range map[string]string{
		"@shop": "a ledger is the path", "@runs/x": "no path can follow", "@unknown": "there is no connection",
		"@slash": "must be written %2F",
	} {
		_, err := ledger.Open(t.Context(), address, new(secret.Scrubber))
		if !errors.Is(err, ledger.ErrAddress) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
