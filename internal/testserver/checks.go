package testserver

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/job"
)

// declaresCheck finds a table's name, and a condition with parentheses at most two deep.
var declaresCheck = regexp.MustCompile(`(?s)^(?:CREATE|ALTER) TABLE (\w+).* CHECK (\((?:[^()]|\([^()]*\))*\))`)

// enforceCheck makes triggers of a statement's CHECK on MySQL 5.7, which reads and ignores it.
// So a test has one way to make any server refuse a row.
func (db *DB) enforceCheck(statement string) {
	db.t.Helper()
	match := declaresCheck.FindStringSubmatch(statement)
	if match == nil || db.Engine != job.MySQL || !db.Before(8) {
		return
	}
	table, condition := match[1], match[2]
	values := db.Rows("SELECT CONCAT('NEW.', column_name, ' AS ', column_name) FROM information_schema.columns " +
		"WHERE table_schema = DATABASE() AND table_name = '" + table + "'")
	for _, event := range []string{"INSERT", "UPDATE"} {
		db.Exec(fmt.Sprintf(`CREATE TRIGGER %[1]s_check_%[2]s BEFORE %[2]s ON %[1]s FOR EACH ROW
			IF (SELECT NOT %[3]s FROM (SELECT %[4]s) new_row) THEN SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = 'a check constraint failed'; END IF`,
			table, event, condition, strings.Join(values, ", ")))
	}
}
