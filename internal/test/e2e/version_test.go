package e2e

import (
	"runtime"
	"testing"

	"github.com/waybill-sync/waybill/internal/ledger"
)

func TestVersion(t *testing.T) {
	u := parallelUser(t)
	var said struct {
		Version, Platform string
		LedgerFormat      int
	}
	u.waybill("version", "--json").exits(0).decode(&said)
	equal(t, "the platform", said.Platform, runtime.GOOS+"/"+runtime.GOARCH)
	equal(t, "the ledger's format", said.LedgerFormat, ledger.Format)
	matches(t, said.Version, `^(v\d+\.\d+\.\d+|\(devel\))`)
	u.waybill("version").exits(0, "waybill "+said.Version)
	u.waybill("--version").exits(0, said.Version)
}
