package mysql

import (
	"database/sql/driver"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const nativePrefix = "mysql:"

var (
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
	blobBytes   = map[string]int64{"tiny": 1<<8 - 1, "": 1<<16 - 1, "medium": 1<<24 - 1, "long": 0}

	firstDay = record.Days(1, 1, 1)
	lastDay  = record.Days(9999, 12, 31)
)

const longestTime = (838*3600 + 59*60 + 59) * record.MicrosPerSecond

// parseType reads a type as SHOW COLUMNS spells it, such as int(10) unsigned.
func (c *conn) parseType(spelling, collation string) record.Type {
	base, arguments, _ := strings.Cut(spelling, "(")
	base, _, _ = strings.Cut(strings.ToLower(base), " ")
	flags := spelling[strings.LastIndexByte(spelling, ')')+1:]
	arguments = arguments[:max(strings.LastIndexByte(arguments, ')'), 0)]
	first, second, _ := strings.Cut(arguments, ",")
	size, _ := strconv.Atoi(first)
	scale, _ := strconv.Atoi(second)

	t := record.Type{Name: spelling, Native: nativePrefix + spelling + "\x00" + collation}
	if strings.Contains(flags, "unsigned") {
		t.Traits = record.Unsigned
	}
	if !c.numberType(&t, base, size, scale) && !c.timeType(&t, base, size) {
		c.stringType(&t, base, arguments, size)
	}
	if t.Kind == record.Text && strings.HasSuffix(collation, "_bin") {
		t.Traits |= record.Bytewise
	}
	if t.Kind == record.Text && (strings.HasPrefix(collation, "utf8_") || strings.HasPrefix(collation, "utf8mb3_")) {
		t.Name, t.Traits = t.Name+" in utf8mb3", t.Traits|record.BasicPlane
	}
	if t.Kind == record.Text && !strings.HasPrefix(collation, "utf8") {
		// In another character set only the server can count bytes, but each character takes one.
		t.Length, t.MaxBytes = max(t.Length, int(t.MaxBytes)), 0
	}
	return t
}

func (c *conn) numberType(t *record.Type, base string, size, scale int) (isNumber bool) {
	reading := c.role == sqldb.Read
	switch bits := integerBits[base]; {
	case bits == 64 && t.Has(record.Unsigned):
		t.Kind, t.Precision = record.Decimal, 20
	case bits == 8 && size == 1 && c.dialect.tinyIntIsBool && reading:
		*t = record.Type{Kind: record.Bool, Name: t.Name}
	case bits > 0:
		t.Kind, t.Min, t.Max = record.Int, math.MinInt64>>(64-bits), math.MaxInt64>>(64-bits)
		if t.Has(record.Unsigned) {
			t.Min, t.Max = 0, t.Max*2+1
		}
		if bits == 8 {
			t.Traits |= record.Boolean
		}
	case base == "year" && c.dialect.yearIsDate && reading:
		*t = record.Type{Kind: record.Date, Name: t.Name}
	case base == "year":
		t.Kind, t.Min, t.Max = record.Int, 1901, 2155
	case base == "decimal":
		t.Kind, t.Precision, t.Scale = record.Decimal, size, scale
	case base == "float", base == "double":
		t.Kind, t.Precision, t.Scale = record.Float, size, scale
		if base == "float" {
			t.Kind = record.Float32
		}
		if size > 0 { // the server rounds to the scale in its own way
			t.Traits |= record.Unpredictable
		}
	case base == "bit":
		t.Kind, t.Length, t.Traits = record.Bits, size, record.Fixed|record.Padded
		if size == 1 {
			t.Traits |= record.NonZeroIsTrue
		}
	default:
		return false
	}
	t.Traits |= record.NoNaN | record.NoInfinity
	return true
}

func (c *conn) timeType(t *record.Type, base string, digits int) (isTime bool) {
	t.Scale = digits
	switch base {
	case "date":
		t.Kind, t.Min, t.Max = record.Date, firstDay, lastDay
	case "time":
		t.Kind = record.Time
		t.Min = -longestTime - record.MicrosPerSecond + 1
		t.Max = longestTime + record.MicrosPerSecond - 1
	case "datetime":
		t.Kind = record.DateTime
		t.Min = firstDay * record.MicrosPerDay
		t.Max = (lastDay+1)*record.MicrosPerDay - 1
	case "timestamp": // whether it ends in 2038 or 2106 is left to the server
		t.Kind = record.Instant
		t.Zone = c.shown
		t.Min = record.MicrosPerSecond
		t.Max = math.MaxUint32 * record.MicrosPerSecond
	default:
		t.Scale = 0
		return false
	}
	return true
}

func (c *conn) stringType(t *record.Type, base, arguments string, size int) {
	switch base {
	case "char":
		t.Kind, t.Length, t.Traits = record.Text, size, record.Padded
	case "varchar":
		t.Kind, t.Length = record.Text, size
	case "tinytext", "text", "mediumtext", "longtext":
		t.Kind, t.MaxBytes = record.Text, blobBytes[strings.TrimSuffix(base, "text")]
	case "binary":
		t.Kind, t.Length, t.Traits = record.Bytes, size, record.Padded
	case "varbinary":
		t.Kind, t.Length = record.Bytes, size
	case "tinyblob", "blob", "mediumblob", "longblob":
		t.Kind, t.Length = record.Bytes, int(blobBytes[strings.TrimSuffix(base, "blob")])
	case "enum", "set":
		t.Kind, t.Labels = record.Text, parseLabels(arguments)
		if base == "set" {
			t.Traits = record.Set
		}
	case "json":
		t.Kind, t.Traits = record.JSON, record.ParsedJSON|record.ViaFloat
	case "uuid":
		t.Kind = record.UUID
	case "inet4", "inet6":
		t.Kind, t.Traits = record.Text, record.Rewritten
	default: // geometries and vectors, in the server's own format
		t.Kind = record.Bytes
	}
}

var labelEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

// parseLabels returns nil if the catalog, which is utf8mb3, may have put a ?
// for a character. The server then judges the values.
func parseLabels(list string) []string {
	if strings.Contains(list, "?") {
		return nil
	}
	var labels []string
	for _, quoted := range sqldb.SplitOutside(list, ',') {
		if len(quoted) >= 2 {
			labels = append(labels, labelEscapes.Replace(quoted[1:len(quoted)-1]))
		}
	}
	return labels
}

// resultColumns describes a query's columns, of which the driver tells little.
func (c *conn) resultColumns(rows driver.Rows) []record.Column {
	described, ok := rows.(interface {
		driver.RowsColumnTypeDatabaseTypeName
		driver.RowsColumnTypePrecisionScale
	})
	if !ok {
		return nil
	}
	var columns []record.Column
	for i, name := range rows.Columns() {
		spelling, unsigned := strings.CutPrefix(strings.ToLower(described.ColumnTypeDatabaseTypeName(i)), "unsigned ")
		switch precision, scale, _ := described.ColumnTypePrecisionScale(i); {
		case unsigned:
			spelling += " unsigned"
		case spelling == "decimal":
			spelling += fmt.Sprintf("(%d,%d)", precision, scale)
		case spelling == "null", spelling == "enum", spelling == "set", spelling == "char":
			spelling = "varchar"
		}
		t := c.parseType(spelling, "")
		t.Native, t.Traits, t.Length, t.MaxBytes = "", t.Traits&^record.Fixed, 0, 0
		if t.Kind.Temporal() {
			t.Scale = 6
		}
		if t.Kind == record.Bits && isSingleBit(rows, i) {
			t.Traits |= record.Boolean
		}
		columns = append(columns, record.Column{Name: name, Type: t})
	}
	return columns
}

// ColumnType implements [sqldb.Dialect].
func (Dialect) ColumnType(source *record.Type) string {
	if native, ok := strings.CutPrefix(source.Native, nativePrefix); ok && source.Kind != record.UUID {
		spelling, collation, _ := strings.Cut(native, "\x00")
		if charset, _, ok := strings.Cut(collation, "_"); ok && source.Kind == record.Text {
			return spelling + binaryCollation(charset)
		}
		if source.Kind == record.Instant {
			return "timestamp(6) NULL"
		}
		return spelling
	}
	switch source.Kind {
	case record.Bool:
		return "boolean"
	case record.Int:
		return "bigint"
	case record.Float32:
		return "float"
	case record.Float:
		return "double"
	case record.Decimal:
		const mostDigits, mostScale = 65, 30
		if source.Precision > 0 && source.Precision <= mostDigits && source.Scale <= mostScale && !source.Has(record.Dynamic) {
			return fmt.Sprintf("decimal(%d,%d)", source.Precision, source.Scale)
		}
		if source.Precision == 0 || source.Has(record.Dynamic) {
			return "decimal(65,30)"
		}
	case record.Date:
		return "date"
	case record.Time:
		return "time(6)"
	case record.DateTime, record.Instant: // a TIMESTAMP has only the years from 1970 to 2038
		return "datetime(6)"
	case record.Bytes:
		return "longblob"
	case record.Bits:
		if source.Has(record.Fixed) && source.Length <= 64 {
			return "bit(" + strconv.Itoa(source.Length) + ")"
		}
	case record.UUID:
		return "char(36)"
	case record.JSON, record.Array:
		return "json"
	}
	return "longtext" + binaryCollation("utf8mb4")
}

// binaryCollation is one that every server has, and that keeps distinct keys apart.
func binaryCollation(charset string) string { return " COLLATE " + charset + "_bin" }
