package sqldb

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
)

func TestTheTablesThatATriggerChangesAreFound(t *testing.T) {
	tables := []connector.ListedTable{
		{Schema: "app", Name: "t"}, {Schema: "app", Name: "My Notes"}, {Schema: "app", Name: "notes"}, {Schema: "app", Name: "audit"},
		{Schema: "old", Name: "t"}, {Schema: "old", Name: "totals"},
	}
	for text, want := range map[string]string{
		"BEGIN DELETE FROM ONLY old.t WHERE id = old.id; END":                                   "old.t",
		`delete from "My Notes"`:                                                                "app.My Notes",
		"delete n from `notes` n where n.id = old.id":                                           "app.notes",
		"update Notes n join t x on 1 = 1 set n.id = 0":                                         "app.notes app.t",
		"EXECUTE 'TRUNCATE totals';":                                                            "old.totals",
		"CREATE RULE r AS ON DELETE TO app.t DO DELETE FROM notes":                              "app.notes",
		"CREATE TRIGGER g AFTER DELETE ON t BEGIN INSERT INTO audit VALUES (1); END":            "",
		"-- log each update or delete from the app\nINSERT INTO audit SELECT * FROM notes":      "",
		"IF TG_OP = 'DELETE' THEN INSERT INTO audit VALUES (1) ON CONFLICT DO UPDATE SET n = 1": "",
	} {
		var got []string
		for _, link := range resolveTriggers(TriggersOf([][]string{{"app", "t", "g", text}}), tables) {
			got = append(got, link.Child.Schema+"."+link.Child.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s changes %q, want %q", text, got, want)
		}
	}
}
