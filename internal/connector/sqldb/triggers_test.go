package sqldb

import (
	"strings"
	"testing"
)

func TestTheWordsThatMayBeTablesWhichATriggerChangesAreFound(t *testing.T) {
	for text, want := range map[string]string{
		"BEGIN DELETE FROM old.t WHERE id = old.id; END":                                        "old.t",
		`delete from "My Notes"`:                                                                `"My Notes"`,
		"delete n from `notes` n where n.id = old.id":                                           "n from `notes` n",
		"update notes join t set n = 0":                                                         "notes join t",
		"RAISE '--'; EXECUTE 'TRUNCATE totals';":                                                "totals",
		"MERGE INTO notes USING t WHEN MATCHED THEN DELETE;":                                    "notes USING t",
		"CREATE TRIGGER g AFTER DELETE ON t BEGIN INSERT INTO audit VALUES (1); END":            "",
		"-- it's on delete that audit gets a row\nINSERT INTO audit SELECT * FROM notes":        "",
		"IF TG_OP = 'DELETE' THEN INSERT INTO audit VALUES (1) ON CONFLICT DO UPDATE SET n = 1": "",
	} {
		var got []string
		for _, link := range TriggersOf([][]string{{"app", "t", "g", text}}) {
			got = append(got, link.Child.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
}
