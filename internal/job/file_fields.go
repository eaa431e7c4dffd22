package job

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A FileField is a column of the files that are written.
type FileField struct {
	Name string
	// Type is nil unless the job declares one.
	Type *record.Type
	// From is the source's column, or -1 if the field is always NULL. Source is that column's type.
	From   int
	Source record.Type
}

// readFields reads column and, if the table has more than the job fills, fullColumnName.
func (w *FileWriter) readFields(n node) {
	columns := n.get("column")
	w.Fields, w.FieldsPlace = nil, columns.place
	for i, item := range columns.items() {
		field := FileField{From: i}
		if item.isScalar() {
			field.Name = item.filled()
		} else {
			item.allow("index", "format", "customConverterType", "resourceName", "key")
			field.Name, field.Type = item.get("name").required().filled(), hiveType(item.get("type"))
		}
		if field.Name != "*" {
			w.Fields = append(w.Fields, field)
		}
	}
	names, types := n.get("fullColumnName").items(), n.get("fullColumnType").items()
	if len(names) == 0 {
		return
	}
	full := make([]FileField, len(names))
	for i := range names {
		full[i] = (FileField{Name: names[i].filled(), From: -1})
		if i < len(types) {
			full[i].Type = hiveType(types[i])
		}
	}
	for _, field := range w.Fields {
		i := slices.IndexFunc(full, func(f FileField) bool { return f.From < 0 && strings.EqualFold(f.Name, field.Name) })
		if i < 0 {
			n.get("fullColumnName").fail("lacks the column %s", field.Name)
			return
		}
		full[i].From, full[i].Type = field.From, cmp.Or(full[i].Type, field.Type)
	}
	w.Fields = full
}

// Width is how many columns the job declares for the source to fill, or 0.
func (w *FileWriter) Width() (n int) {
	for _, field := range w.Fields {
		n = max(n, field.From+1)
	}
	return n
}

// FieldsFor returns the fields that rows of some columns go into.
func (w *FileWriter) FieldsFor(source []record.Column) ([]FileField, error) {
	fields := slices.Clone(w.Fields)
	if len(fields) > 0 && len(source) > 0 && w.Width() != len(source) {
		return nil, WidthError(w.FieldsPlace, len(source), w.Width())
	}
	for i := len(fields); i < len(source); i++ {
		fields = append(fields, FileField{Name: cmp.Or(source[i].Name, "column_"+strconv.Itoa(i+1)), From: i})
		if len(w.Header) == len(source) && w.FileFormat != Delimited {
			fields[i].Name = w.Header[i]
		}
	}
	for i := range fields {
		if len(source) == 0 {
			fields[i].From = -1
		} else if from := fields[i].From; from >= 0 {
			fields[i].Source = source[from].Type
		}
	}
	return fields, nil
}

// CheckFieldNames is for the formats that keep values by name.
func CheckFieldNames(fields []FileField, w *FileWriter) error {
	seen := map[string]bool{}
	for _, field := range fields {
		if seen[strings.ToLower(field.Name)] {
			return w.FieldsPlace.Errorf("two columns are named %s, which %s cannot tell apart", field.Name, w.FileFormat)
		}
		seen[strings.ToLower(field.Name)] = true
	}
	return nil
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
func hiveType(n node) *record.Type {
	parts := hiveSpelling.FindStringSubmatch(n.word())
	if parts == nil || hiveKinds[parts[1]] == record.Null && hiveBits[parts[1]] == 0 {
		refuseType(n, "Hive's flat types, such as bigint, decimal(18,2), timestamp or string")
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
			n.fail("a decimal has at most 38 digits, and no more of them after its point than in all")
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
