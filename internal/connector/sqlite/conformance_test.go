package sqlite_test

import (
	"os"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func TestConformance(t *testing.T) {
	connectortest.TestDatabase(t, connectortest.DatabaseSuite{Engine: testserver.SQLite})
}
