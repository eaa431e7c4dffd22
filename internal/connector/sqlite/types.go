package sqlite

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

const nativePrefix = "sqlite:"

// parseType follows SQLite's rules of affinity. Among the numeric types it also
// goes by the name, since dates are kept as text and booleans as 0 and 1.
func parseType(declared string) record.Type {
	upper := strings.ToUpper(strings.TrimSpace(declared))
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(upper, part) {
				return true
			}
		}
		return false
	}
	t := record.Type{Name: upper, Native: nativePrefix + upper, Traits: record.Dynamic | record.NoNaN}
	switch {
	case has("INT"):
		t.Kind, t.Traits = record.Int, t.Traits|record.Boolean
	case has("CHAR", "CLOB", "TEXT"):
		t.Kind = record.Text
	case has("BLOB"):
		t.Kind = record.Bytes
	case upper == "":
		t.Kind, t.Name = record.Any, "an untyped column"
	case has("REAL", "FLOA", "DOUB"):
		t.Kind = record.Float
	case has("BOOL"):
		t.Kind = record.Bool
		t.Traits |= record.NonZeroIsTrue
	case has("TIMESTAMPTZ", "WITH TIME ZONE"):
		t.Kind, t.Scale = record.Instant, 6
	case has("DATETIME", "TIMESTAMP"):
		t.Kind, t.Scale = record.DateTime, 6
	case upper == "DATE":
		t.Kind = record.Date
	case upper == "TIME":
		t.Kind, t.Scale = record.Time, 6
	case has("DEC", "NUMERIC", "NUMBER"):
		t.Kind, t.Traits = record.Decimal, t.Traits|record.ViaFloat
		_, arguments, _ := strings.Cut(upper, "(")
		n, _ := fmt.Sscanf(strings.ReplaceAll(arguments, " ", ""), "%d,%d", &t.Precision, &t.Scale)
		if n < 2 || t.Scale < 0 || t.Scale > 1000 {
			t.Scale = 0
		}
	default:
		t.Kind, t.Traits = record.Any, t.Traits|record.ViaFloat
	}
	if t.Kind.Temporal() && t.Kind != record.Time {
		t.Traits |= record.NumericTimes
	}
	return t
}

// ColumnType implements [sqldb.Dialect].
func (Dialect) ColumnType(source *record.Type) string {
	if declared, ok := strings.CutPrefix(source.Native, nativePrefix); ok && !strings.ContainsAny(declared, `;'"-/`+"`") {
		return declared
	}
	switch source.Kind {
	case record.Bool:
		return "BOOLEAN"
	case record.Int:
		return "INTEGER"
	case record.Float, record.Float32:
		return "REAL"
	case record.Decimal:
		const digitsOfADouble = 15
		if source.Precision > 0 && source.Precision <= digitsOfADouble {
			return fmt.Sprintf("DECIMAL(%d,%d)", source.Precision, source.Scale)
		}
	case record.Date:
		return "DATE"
	case record.Time:
		return "TIME"
	case record.DateTime:
		return "DATETIME"
	case record.Instant:
		return "TIMESTAMPTZ"
	case record.Bytes:
		return "BLOB"
	}
	return "TEXT"
}
