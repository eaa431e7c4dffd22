package files

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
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
	parts := hiveSpelling.FindStringSubmatch(n.Word())
	if parts == nil || hiveKinds[parts[1]] == record.Null && hiveBits[parts[1]] == 0 {
		config.RefuseType(n, "Hive's flat types, such as bigint, decimal(18,2), timestamp or string")
		return nil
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
			n.Fail("a decimal has at most 38 digits, and no more of them after its point than in all")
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
	return t
}
