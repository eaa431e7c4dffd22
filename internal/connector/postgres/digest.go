package postgres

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

// CanDigest goes by the encoding, since md5 hashes text as it is stored.
func (c *conn) CanDigest() bool { return c.pg.ParameterStatus("server_encoding") == "UTF8" }

// DigestSQL implements [sqldb.Digester]. Before PostgreSQL 14, a plain list is searched from its start for each row.
func (Dialect) DigestSQL() sqldb.DigestSQL {
	return sqldb.DigestSQL{
		Quotient: "(%s::bigint / %d)",
		Integer:  "(%s)::bigint",
		Among:    "%s IN (SELECT unnest('{%s}'::bigint[]))",
		Once:     " OFFSET 0",
	}
}

// Spell implements [sqldb.Digester]. It relies on textSettings.
func (Dialect) Spell(column string, t *record.Type, trimmed bool, doubt string) []string {
	switch t.Kind {
	case record.Bool:
		return []string{column + "::boolean::int"}
	case record.Int, record.Date, record.Time, record.DateTime, record.Bits:
		return []string{column}
	case record.Instant:
		return []string{column + " AT TIME ZONE 'UTC'"}
	case record.Decimal:
		return []string{spellDecimal(column+"::numeric", t, trimmed)}
	case record.Float, record.Float32:
		return []string{spellDouble(column+"::float8", doubt)}
	case record.Bytes:
		return withLength("encode(" + column + ", 'hex')")
	case record.Text, record.UUID, record.JSON, record.Array:
		return spellText(column, t, trimmed)
	}
	return nil
}

func withLength(text string) []string { return []string{"octet_length(" + text + ")", text} }

func spellText(column string, t *record.Type, trimmed bool) []string {
	switch plain := t.Native == builtIn+"text" || strings.HasPrefix(t.Native, builtIn+"character"); {
	case trimmed: // a cast from char(n) takes its padding off
		return withLength(column + "::text")
	case plain && t.Kind == record.Text:
		return withLength(column)
	}
	// A cast need not spell a value as the type's output function does, which is how it is read.
	return withLength(fmt.Sprintf(asTextBefore96, column))
}

func spellDecimal(number string, t *record.Type, trimmed bool) string {
	if !trimmed || t.Precision > 0 && t.Scale == 0 {
		return number
	}
	return fmt.Sprintf("CASE WHEN strpos(%[1]s::text, '.') > 0 THEN rtrim(rtrim(%[1]s::text, '0'), '.') ELSE %[1]s::text END", number)
}

func spellDouble(double, doubt string) string {
	exponent := fmt.Sprintf(sqldb.BinaryExponent, double)
	return fmt.Sprintf("CASE WHEN %[1]s THEN concat(%[2]s::int, 'p', (%[3]s * power(2::float8, 54 - %[2]s))::bigint) "+
		"WHEN %[3]s = 0 THEN '0' WHEN %[3]s IS NOT NULL THEN %[4]s END",
		fmt.Sprintf(sqldb.UsualDouble, double), exponent, double, doubt)
}

// Hash implements [sqldb.Digester].
func (Dialect) Hash(parts []string, _ string) string {
	const mostArguments = 99
	for len(parts) > mostArguments { // the first of them is never NULL
		parts = append([]string{joinParts(parts[:mostArguments])}, parts[mostArguments:]...)
	}
	return "('x' || substr(md5(" + joinParts(parts) + "), 1, 15))::bit(60)::bigint"
}

func joinParts(parts []string) string { return "concat_ws('|', " + strings.Join(parts, ", ") + ")" }
