package sqldb_test

import (
	"errors"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestOnlyATableThatNoOtherHasASayInIsIndependent(t *testing.T) {
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		db.Exec("CREATE TABLE parent (id int PRIMARY KEY)", "CREATE VIEW shown AS SELECT id FROM parent",
			"CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id))", "CREATE TABLE triggered (id int)")
		db.Exec(map[testserver.System]string{
			testserver.PostgreSQLSystem: "CREATE TRIGGER t BEFORE UPDATE ON triggered FOR EACH ROW EXECUTE PROCEDURE suppress_redundant_updates_trigger()",
			testserver.MySQLSystem:      "CREATE TRIGGER t BEFORE INSERT ON triggered FOR EACH ROW SET NEW.id = 1",
			testserver.SQLiteSystem:     "CREATE TRIGGER t BEFORE INSERT ON triggered BEGIN SELECT 1; END",
		}[db.System])
		wants := map[string]bool{"parent": true, "child": false, "shown": false, "triggered": false}
		if db.System == testserver.PostgreSQLSystem {
			db.Exec("CREATE FUNCTION known(int) RETURNS bool LANGUAGE sql AS 'SELECT $1 IN (SELECT id FROM parent)'",
				"CREATE TABLE calling (id int CHECK (known(id)))", "CREATE TABLE checked (id int CHECK (abs(id) > 0))")
			wants["calling"], wants["checked"] = false, true
		}
		for table, want := range wants {
			writer := &sqldb.Writer{Connections: connectortest.Connections(t, db, table), Mode: sqldb.Insert}
			targets, err := writer.Open(t.Context(), connector.TargetOptions{Log: connectortest.Quiet})
			if err != nil {
				t.Fatal(err)
			}
			info, err := targets[0].Open(t.Context(), "", nil)
			if err := errors.Join(err, targets[0].Close()); err != nil || info.Independent != want || info.Serial != "" {
				t.Errorf("%s: independent is %t, serial is %q, %v", table, info.Independent, info.Serial, err)
			}
		}
	})
}
