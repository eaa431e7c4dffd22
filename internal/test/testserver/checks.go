package testserver

import (
	"fmt"
	"regexp"
	"strings"
)

// declaresCheck finds a table's name, and a condition with parentheses at most two deep.
var declaresCheck = regexp.MustCompile(`(?s)^(?:CREATE|ALTER) TABLE (\w+).* CHECK (\((?:[^()]|\([^()]*\))*\))`)

// enforceCheck makes triggers of a statement's CHECK on MySQL 5.7, which reads and ignores it.
// So a test has one way to make any server refuse a row.
func (db *DB) enforceCheck(statement string) {
	db.t.Helper()
	match := declaresCheck.FindStringSubmatch(statement)
	if match == nil || db.System != MySQLSystem || !db.Before(8) {
		return
	}
	table, condition := match[1], match[2]
	names := db.Rows("SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = '" +
		table + "'")
	columns := regexp.MustCompile(`\b(` + strings.Join(names, "|") + `)\b`)
	for _, event := range []string{"INSERT", "UPDATE"} {
		db.Exec(fmt.Sprintf(`CREATE TRIGGER %[1]s_check_%[2]s BEFORE %[2]s ON %[1]s FOR EACH ROW
			IF NOT %[3]s THEN SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = 'a check constraint failed'; END IF`,
			table, event, columns.ReplaceAllString(condition, "NEW.$1")))
	}
}
