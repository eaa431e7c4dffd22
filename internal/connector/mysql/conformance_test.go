package mysql_test

import (
	"os"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func TestConformance(t *testing.T) {
	const oddSession = "sessionVariables=sql_mode='ANSI,NO_BACKSLASH_ESCAPES',time_zone='%2B05:45',sql_select_limit=3,autocommit=0"
	for _, loadData := range []string{"ON", "OFF"} {
		for name, parameters := range map[string][]string{"default session": nil, "odd session": {oddSession}} {
			t.Run("local_infile "+loadData+", "+name, func(t *testing.T) {
				server := testserver.MySQL(t).Exec("SET GLOBAL local_infile = " + loadData)
				loads := func() string { return server.Rows("SHOW GLOBAL STATUS LIKE 'Com_load'")[0] }
				before := loads()
				// The driver boxes each of the four values that it reads, and spells the time.
				connectortest.TestDatabase(t, connectortest.DatabaseSuite{
					Engine: testserver.MySQL, Parameters: parameters, AllocationsPerRow: 5,
					HiddenColumn: " /*M! , h int INVISIBLE */ /*!80023 , h int INVISIBLE */",
				})
				if used := loads() != before; used != (loadData == "ON") {
					t.Errorf("LOAD DATA was used: %t", used)
				}
			})
		}
	}
}
