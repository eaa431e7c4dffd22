package files

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// readFields reads column and, if the table has more than the job fills, fullColumnName.
func (w *Writer) readFields(n config.Node) {
	columns := n.Get("column")
	w.Fields, w.FieldsPlace = nil, columns.Place
	for i, item := range columns.Items() {
		field := format.Field{From: i}
		if item.IsScalar() {
			field.Name = item.Filled()
		} else {
			field.Name, field.Type = item.Get("name").Filled(), hiveType(item.Get("type"))
		}
		if field.Type != nil && field.Type.Kind == record.Array && w.FileFormat == format.Delimited && w.Hive {
			item.Get("type").Fail("waybill writes arrays in Parquet and ORC, but not in Hive's text")
		}
		if field.Name != "*" {
			w.Fields = append(w.Fields, field)
		}
	}
	names, types := n.Get("fullColumnName").Items(), n.Get("fullColumnType").Items()
	if len(names) == 0 {
		return
	}
	full := make([]format.Field, len(names))
	for i := range names {
		full[i] = format.Field{Name: names[i].Filled(), From: -1}
		if i < len(types) {
			full[i].Type = hiveType(types[i])
		}
	}
	for _, field := range w.Fields {
		i := slices.IndexFunc(full, func(f format.Field) bool { return f.From < 0 && strings.EqualFold(f.Name, field.Name) })
		if i < 0 {
			n.Get("fullColumnName").Fail("lacks the column %s", field.Name)
			return
		}
		full[i].From, full[i].Type = field.From, cmp.Or(full[i].Type, field.Type)
	}
	w.Fields = full
}

var (
	hiveKinds = map[string]record.Kind{
		"boolean":    record.Bool,
		"bool":       record.Bool,
		"float":      record.Float32,
		"real":       record.Float32,
		"double":     record.Float,
		"decimal":    record.Decimal,
		"numeric":    record.Decimal,
		"bigdecimal": record.Decimal,
		"date":       record.Date,
		"timestamp":  record.DateTime,
		"datetime":   record.DateTime,
		"string":     record.Text,
		"text":       record.Text,
		"varchar":    record.Text,
		"char":       record.Text,
		"binary":     record.Bytes,
		"bytes":      record.Bytes,
	}
	hiveBits = map[string]int{
		"tinyint":   8,
		"byte":      8,
		"smallint":  16,
		"short":     16,
		"mediumint": 32,
		"int":       32,
		"integer":   32,
		"bigint":    64,
		"long":      64,
	}
	// One fork takes decimal(38.9) for decimal(38,9).
	hiveSpelling = regexp.MustCompile(`^([a-z]+)\s*(?:\(\s*(\d{1,5})\s*(?:[,.]\s*(\d{1,2})\s*)?\))?$`)
)

// hiveType returns nil if the key is unset.
func hiveType(n config.Node) *record.Type {
	t, err := HiveType(n.Word())
	if errors.Is(err, errUnknownType) {
		config.RefuseType(n, "Hive's plain types, such as bigint, decimal(18,2), timestamp or string, or an array of one")
	} else if err != nil {
		n.Fail("%v", err)
	}
	return t
}

var errUnknownType = errors.New("it is neither a plain type nor an array of one")

// HiveType reads one of Hive's plain types in lower case, or an array of one.
func HiveType(name string) (*record.Type, error) {
	inner, isArray := strings.CutPrefix(name, "array<")
	if !isArray || !strings.HasSuffix(inner, ">") {
		return plainHiveType(name)
	}
	element, err := plainHiveType(strings.TrimSpace(strings.TrimSuffix(inner, ">")))
	if err != nil {
		return nil, err
	}
	return new(columnar.ListType(*element)), nil
}

func plainHiveType(name string) (*record.Type, error) {
	parts := hiveSpelling.FindStringSubmatch(name)
	if parts == nil || hiveKinds[parts[1]] == record.Null && hiveBits[parts[1]] == 0 {
		return nil, errUnknownType
	}
	size, _ := strconv.Atoi(parts[2])
	t := &record.Type{Kind: hiveKinds[parts[1]], Name: parts[0]}
	switch bits := hiveBits[parts[1]]; {
	case bits > 0:
		t.Kind, t.Min, t.Max = record.Int, -1<<(bits-1), 1<<(bits-1)-1
	case t.Kind == record.Decimal:
		t.Precision, t.Traits = size, record.NoNaN|record.NoInfinity
		t.Scale, _ = strconv.Atoi(parts[3])
		if size > 38 || t.Scale > size {
			return nil, errors.New("a decimal has at most 38 digits, and no more of them after its point than in all")
		}
	case t.Kind == record.Bool:
		t.Traits = record.NonZeroIsTrue
	case t.Kind == record.DateTime:
		t.Scale = 6
	case t.Kind == record.Text:
		t.Length = size
		if parts[1] == "char" && size > 0 {
			t.Traits = record.Padded
		}
	}
	return t, nil
}

// fieldNames returns the job's names for the columns that the source fills, in the source's order. It may be nil.
func (w *Writer) fieldNames() []string {
	names := make([]string, w.Width())
	for _, field := range w.Fields {
		if field.From >= 0 && field.From < len(names) {
			names[field.From] = field.Name
		}
	}
	if len(names) == 0 || slices.Contains(names, "") {
		return w.Header
	}
	return names
}
