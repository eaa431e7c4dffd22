package postgres

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// Native names start with one of these. Only built-in types exist everywhere.
const (
	builtIn     = "postgresql:"
	userDefined = "postgresql user type:"
)

const (
	firstUserOID = 16384
	moneyOID     = 790
	// lengthHeader is added to the modifiers of varchar, char and numeric.
	lengthHeader = 4
)

// A pgType is a column type and the way it travels.
type pgType struct {
	record.Type
	wire wire
	// readAs, if set, is the expression around %s that makes it that wire type.
	// Such a type has no binary form that waybill writes.
	readAs string
}

// asText spells any value with its type's own output function.
const asText = "CASE WHEN num_nulls(%[1]s) = 0 THEN concat(%[1]s) END"

// durationType is made for times that need not lie within a day.
const durationType = "interval(6)"

// sessionSpelled types print according to settings that may differ between servers.
var sessionSpelled = []string{"tstzrange", "tstzmultirange", "xml"}

func scalarType(name string, id typeID, zone func() *time.Location) *pgType {
	t := &pgType{Type: record.Type{Name: name, Native: builtIn + name}}
	length, digits := max(int(id.modifier)-lengthHeader, 0), 6
	if id.modifier >= 0 {
		digits = int(id.modifier)
	}
	switch id.oid {
	case pgtype.BoolOID:
		t.Kind, t.wire = record.Bool, wireBool
	case pgtype.Int2OID:
		t.Kind, t.wire, t.Min, t.Max = record.Int, wireInt2, math.MinInt16, math.MaxInt16
	case pgtype.Int4OID:
		t.Kind, t.wire, t.Min, t.Max = record.Int, wireInt4, math.MinInt32, math.MaxInt32
	case pgtype.Int8OID:
		t.Kind, t.wire = record.Int, wireInt8
	case pgtype.OIDOID:
		t.Kind, t.wire, t.Max = record.Int, wireOID, math.MaxUint32
	case pgtype.Float4OID:
		t.Kind, t.wire = record.Float32, wireFloat4
	case pgtype.Float8OID:
		t.Kind, t.wire = record.Float, wireFloat8
	case pgtype.NumericOID:
		t.Kind, t.wire = record.Decimal, wireNumeric
		t.readNumericModifier(length)
	case moneyOID:
		t.Kind, t.wire, t.readAs, t.Precision, t.Scale = record.Decimal, wireNumeric, "%s::numeric", 19, 2
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.UnknownOID:
		t.Kind, t.Length, t.Traits = record.Text, length, record.NoNUL
	case pgtype.BPCharOID:
		t.Kind, t.Length, t.Traits = record.Text, length, record.NoNUL|record.Padded
	case pgtype.NameOID:
		t.Kind, t.MaxBytes, t.Traits = record.Text, 63, record.NoNUL
	case pgtype.ByteaOID:
		t.Kind = record.Bytes
	case pgtype.UUIDOID:
		t.Kind, t.wire = record.UUID, wireUUID
	case pgtype.JSONOID:
		t.Kind = record.JSON
	case pgtype.JSONBOID:
		t.Kind, t.wire, t.Traits = record.JSON, wireJSONB, record.ParsedJSON
	case pgtype.BitOID:
		t.Kind, t.wire, t.Length, t.Traits = record.Bits, wireBits, max(int(id.modifier), 0), record.Fixed
	case pgtype.VarbitOID:
		t.Kind, t.wire, t.Length = record.Bits, wireBits, max(int(id.modifier), 0)
	case pgtype.DateOID:
		t.Kind, t.wire = record.Date, wireDate
	case pgtype.TimeOID:
		t.Kind, t.wire, t.Scale, t.Max = record.Time, wireTime, digits, record.MicrosPerDay
	case pgtype.TimestampOID:
		t.Kind, t.wire, t.Scale = record.DateTime, wireTimestamp, digits
	case pgtype.TimestamptzOID:
		t.Kind, t.wire, t.Scale, t.Zone = record.Instant, wireTimestamp, digits, zone()
	default:
		t.Kind, t.readAs, t.Traits = record.Text, asText, record.NoNUL|record.Rewritten
		if id.oid >= firstUserOID {
			t.Native = userDefined + name
		}
		if name == durationType {
			t.Traits |= record.Duration
		}
		if strings.HasSuffix(name, "citext") {
			t.Traits = record.NoNUL
		} else if slices.Contains(sessionSpelled, name) || id.oid >= firstUserOID && !strings.HasSuffix(name, "hstore") {
			t.Traits |= record.Unpredictable
		}
	}
	return t
}

func (t *pgType) readNumericModifier(modifier int) {
	const scaleBits = 11 // signed
	precision, scale := modifier>>16, int(int16(modifier<<(16-scaleBits))>>(16-scaleBits))
	if scale < 0 || scale > precision {
		t.Traits |= record.Unpredictable
		return
	}
	t.Precision, t.Scale = precision, scale
}

// The server checks an enum's labels, whose binary form is their text.
func enumType(name string) *pgType {
	return &pgType{Type: record.Type{Kind: record.Text, Name: name, Traits: record.NoNUL | record.Enumerated}}
}

func arrayType(name string, element *pgType) *pgType {
	t := &pgType{readAs: asText, Type: record.Type{
		Kind: record.Array, Name: name, Elem: &element.Type,
		Traits: element.Traits & (record.Rewritten | record.Unpredictable),
	}}
	if element.Native != "" {
		t.Native = element.Native + "[]"
	}
	if element.Name == "money" { // its text has a currency sign
		t.Elem, t.Traits = &record.Type{Kind: record.Text}, record.Unpredictable
	}
	return t
}

// zone returns the session's time zone, or nil if it has no name that Go knows.
func (c *conn) zone() *time.Location {
	name := c.pg.ParameterStatus("TimeZone")
	if offset, _, fixed := strings.Cut(name, ">"); fixed { // <+08>-08
		name = strings.TrimPrefix(offset, "<")
	} else if !strings.Contains(name, "/") && strings.ContainsAny(name, "+-") {
		name = strings.NewReplacer("+", "-", "-", "+").Replace(name) // POSIX counts westwards
	}
	zone, _ := record.ParseZone(name)
	return zone
}

// ColumnType implements [sqldb.Dialect].
func (d Dialect) ColumnType(source *record.Type) string {
	if name, ok := strings.CutPrefix(source.Native, builtIn); ok {
		return name
	}
	switch source.Kind {
	case record.Bool:
		return "boolean"
	case record.Int:
		if source.Max != 0 && source.Max <= math.MaxInt32 {
			return "integer"
		}
		return "bigint"
	case record.Float32:
		return "real"
	case record.Float:
		return "double precision"
	case record.Decimal:
		if source.Precision > 0 && source.Precision <= 1000 && !source.Has(record.Dynamic) {
			return fmt.Sprintf("numeric(%d,%d)", source.Precision, source.Scale)
		}
		return "numeric"
	case record.Date:
		return "date"
	case record.Time:
		if source.Min < 0 || source.Max > record.MicrosPerDay {
			return durationType
		}
		return "time"
	case record.DateTime:
		return "timestamp"
	case record.Instant:
		return "timestamptz"
	case record.Bytes:
		return "bytea"
	case record.Bits:
		if source.Length > 0 {
			return "bit(" + strconv.Itoa(source.Length) + ")"
		}
		return "varbit"
	case record.UUID:
		return "uuid"
	case record.JSON:
		return "jsonb"
	case record.Array:
		return d.ColumnType(source.Elem) + "[]"
	}
	return "text"
}
