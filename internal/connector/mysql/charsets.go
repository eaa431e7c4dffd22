package mysql

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// Most older character sets have codes that Unicode lacks. The server sends a ? for each, with no
// warning. So it is asked to mark such a value, which then counts as altered.

// lossMark is a character that none of those sets has.
const lossMark = "\uffff"

// collationOf returns "" unless the type is that of a table's column of text.
func collationOf(t *record.Type) string {
	_, collation, _ := strings.Cut(t.Native, "\x00")
	return collation
}

func asUTF8(column string) string { return "CONVERT(" + column + " USING utf8mb4)" }

// mayLoseCharacters reports whether a table's column is in a set that has such codes.
func mayLoseCharacters(t *record.Type) bool {
	collation := collationOf(t)
	for _, whole := range []string{"utf", "ucs2", "latin1_", "gb18030", "binary"} {
		if strings.HasPrefix(collation, whole) {
			return false
		}
	}
	return t.Kind == record.Text && collation != ""
}

// markingLoss returns a column's text, which starts with a literal if converting it has added a ?.
func markingLoss(column, mark string) string {
	text := asUTF8(column)
	lost := fmt.Sprintf("LOCATE('?', %[1]s) > 0 AND CHAR_LENGTH(REPLACE(%[1]s, '?', '')) < CHAR_LENGTH(REPLACE(%[2]s, '?', ''))", text, column)
	return fmt.Sprintf("IF(%s, CONCAT(%s, %s), %[3]s)", lost, mark, text)
}
