package postgres

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

func TestAURLChoosesAmongItsHosts(t *testing.T) {
	for query, want := range map[string]hostChoice{
		"":                             {Kind: anyHost},
		"targetServerType=master":      {Kind: primaryHost},
		"targetServerType=preferSlave": {Kind: secondaryHost, OrAny: true},
	} {
		server, _, err := sqldb.Dialects{Dialect{}}.ParseURL("jdbc:postgresql://a,b/d?"+query, nil, new(secret.Scrubber))
		if err != nil || server.Dialect != (Dialect{choice: want}) {
			t.Errorf("%s: got %+v, %v", query, server.Dialect, err)
		}
	}
}
