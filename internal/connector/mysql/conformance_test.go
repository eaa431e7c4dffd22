package mysql_test

import (
	"os"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/mysql"
	"github.com/waybill-sync/waybill/internal/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func TestConformance(t *testing.T) {
	for name, parameters := range map[string][]string{
		"LOAD DATA":    nil,
		"INSERT":       {"allowLoadLocalInfile=false"},
		"odd sessions": {"sessionVariables=sql_mode='ANSI,NO_BACKSLASH_ESCAPES',time_zone='%2B05:45',sql_select_limit=3,autocommit=0"},
	} {
		t.Run(name, func(t *testing.T) {
			// The driver boxes each of the four values that it reads.
			connectortest.TestDatabase(t, connectortest.DatabaseSuite{
				Driver: mysql.Driver{}, Engine: testserver.MySQL, Parameters: parameters, AllocationsPerRow: 4,
			})
		})
	}
}
