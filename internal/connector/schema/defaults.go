package schema

import (
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

var (
	presentTime = regexp.MustCompile(`(?i)^((current_timestamp|localtimestamp|now|transaction_timestamp|current_date|curdate|` +
		`current_time|curtime|localtime)(\(\d?\))?|(datetime|date|time)\('now'\)|\('now'::text\)::[a-z ]+(\(\d\)[a-z ]*)?)$`)
	newUUID  = regexp.MustCompile(`(?i)^(\w+\.)?(gen_random_uuid|uuid_generate_v4|uuid)\(\)$`)
	bitValue = regexp.MustCompile(`^(?i:b)?'([01]+)'(::"?bit[a-z" ]*)?$`)
)

// translateDefault returns "" if the default has no equivalent. literal is set if it is a plain value.
func translateDefault(from *Table, to *Spelling, column *Column) (sql string, literal bool) {
	value, kind := column.Default.Unwrapped(), column.Type.Kind
	bits := bitValue.FindStringSubmatch(value.String())
	switch {
	case presentTime.MatchString(value.String()) && (kind.Temporal() || kind == record.Text && from.System == SQLite):
		return to.Now(&column.Type), false
	case newUUID.MatchString(value.String()):
		return to.RandomUUID, false
	case kind == record.Bits && bits != nil:
		digits := strings.Repeat("0", max(column.Type.Length-len(bits[1]), 0)) + bits[1]
		if to.System == SQLite {
			return to.QuoteText(digits), true
		}
		return "b'" + digits + "'", true
	case len(value) == 1 && value[0].Kind == QuotedName && from.System == SQLite: // which takes it for a string
		value = SQL{{Kind: String, Value: value[0].Value}}
	}

	t := &translator{from: from, to: to, column: func(*Column) string { return "" }}
	result := t.whole(value)
	plain := result.sql
	if result.literal != nil {
		plain = *result.literal
	}
	switch {
	case t.failed, kind == record.Array, kind == record.Bytes, kind == record.Bits, kind == record.Instant:
		return "", false
	case kind == record.Bool:
		return booleanOf(plain), true
	case kind.Temporal():
		if _, _, valid := record.ParseTime([]byte(plain)); !valid || strings.HasPrefix(plain, "0000") {
			return "", false
		}
	case kind.Numeric() && plainNumber.MatchString(plain):
		return plain, true
	case kind.Numeric() && !result.class.numeric():
		return "", false
	}
	return result.sql, result.literal != nil || plainNumber.MatchString(plain)
}
