package mysql

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var (
	_ sqldb.Digester      = Dialect{}
	_ sqldb.DigestChecker = (*conn)(nil)
)

// CanDigest is false of MySQL 5, whose CONCAT_WS now and then takes the whole of a text that was trimmed.
func (c *conn) CanDigest() bool { return c.mariaDB || c.atLeast(8, 0) && !c.tiDB }

// DigestSQL implements [sqldb.Digester]. It has no Once, as that would put every row in a temporary table.
func (Dialect) DigestSQL() sqldb.DigestSQL {
	return sqldb.DigestSQL{Quotient: "(%s DIV %d)", Integer: "CAST(%s AS SIGNED)", Among: "%s IN (%s)"}
}

// Spell implements [sqldb.Digester].
func (Dialect) Spell(column string, t *record.Type, trimmed bool, doubt string) []string {
	if strings.HasPrefix(t.Name, "year") { // which a job may read as a date
		return nil
	}
	if strings.Contains(t.Name, "zerofill") {
		column = "(" + column + " + 0)"
	}
	switch t.Kind {
	case record.Bool, record.Int:
		return []string{column}
	case record.Decimal:
		return []string{withoutZeros(column, trimmed && t.Scale > 0)}
	case record.Float, record.Float32:
		if t.Precision > 0 { // it is read as the server rounds it
			return nil
		}
		return []string{spellDouble(column, doubt)}
	case record.Time:
		return []string{withoutZeros(column, t.Scale > 0)}
	case record.Date, record.DateTime:
		return []string{spellDate(column, column, t, doubt)}
	case record.Instant:
		return []string{spellDate(column, "(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP("+column+") SECOND)", t, doubt)}
	case record.Bits:
		return []string{fmt.Sprintf("LPAD(BIN(%s + 0), %d, '0')", column, t.Length)}
	case record.Bytes:
		return withLength(orDoubt("LOWER(HEX("+column+"))", column, doubt))
	case record.JSON: // which is empty if it passes max_allowed_packet
		return withLength(orDoubt("NULLIF("+asUTF8(column)+", '')", column, doubt))
	case record.Text, record.UUID:
		if collationOf(t) == "binary" { // it is read as it is, and cannot be converted
			return nil
		}
		text := asUTF8(column)
		if mayLoseCharacters(t) {
			text = markingLoss(column, doubt)
		}
		if trimmed {
			text = "RTRIM(" + text + ")"
		}
		return withLength(orDoubt(text, column, doubt))
	}
	return nil
}

// orDoubt guards a spelling that is NULL if it is too long, or if the value has a character that cannot be converted.
func orDoubt(spelling, column, doubt string) string {
	return fmt.Sprintf("COALESCE(%s, IF(%s IS NULL, NULL, %s))", spelling, column, doubt)
}

func withLength(text string) []string { return []string{"OCTET_LENGTH(" + text + ")", text} }

// withoutZeros trims those that end a value's fraction, if it has one.
func withoutZeros(value string, hasFraction bool) string {
	if !hasFraction {
		return value
	}
	return "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM " + value + "))"
}

// spellDate doubts a zero date, and any other that is not in the calendar.
func spellDate(column, value string, t *record.Type, doubt string) string {
	return fmt.Sprintf("IF((%[1]s + INTERVAL 0 DAY) IS NULL, CONCAT(%[2]s, %[1]s), %[3]s)",
		column, doubt, withoutZeros("CONCAT("+value+")", t.Scale > 0))
}

func spellDouble(double, doubt string) string {
	exponent := fmt.Sprintf(sqldb.BinaryExponent, double)
	return fmt.Sprintf("CASE WHEN %[1]s THEN CONCAT(CAST(%[2]s AS SIGNED), 'p', CAST(%[3]s * POW(2, 54 - %[2]s) AS SIGNED)) "+
		"WHEN %[3]s = 0 THEN '0' WHEN %[3]s IS NOT NULL THEN %[4]s END",
		fmt.Sprintf(sqldb.UsualDouble, double), exponent, double, doubt)
}

// Hash implements [sqldb.Digester]. It doubts a row whose text passes max_allowed_packet.
func (Dialect) Hash(parts []string, doubt string) string {
	text := "COALESCE(CONCAT_WS('|', " + strings.Join(parts, ", ") + "), " + doubt + ")"
	return "CAST(CONV(LEFT(MD5(" + text + "), 15), 16, 10) AS SIGNED)"
}
