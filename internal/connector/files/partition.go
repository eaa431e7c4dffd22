package files

import (
	"errors"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// maxPartitions is the most that one split may have rows for, as its receipt lists a file for each.
const maxPartitions = 50_000

// mostInFolderName is the limit of HDFS, and of most disks.
const mostInFolderName = 255

// A partitionKey is a field whose value is in the name of a folder, and not in the files.
type partitionKey struct {
	record.Column
	// from is the source's column, or -1 if every row has the value constant.
	from     int
	constant record.Value
}

// A partitioning is the keys of a table, from its outermost folders inwards. A partition's name is its
// path below the table's folder, such as day=1/hour=2. A table with no keys has one, whose name is "".
type partitioning []partitionKey

func newPartitionKey(field *format.Field) (partitionKey, error) {
	key := partitionKey{Column: record.Column{Name: field.Name, Type: field.Source}, from: field.From, constant: field.Constant}
	if field.Type != nil {
		key.Type = *field.Type
	}
	switch t := &key.Type; {
	case t.Kind == record.Bytes, t.Kind == record.JSON, t.Kind == record.Array:
		return key, config.Place{}.Errorf("the column %s holds %s values, which cannot name a partition", field.Name, t.Kind)
	case field.Type != nil && t.Kind != record.Text:
	case t.Kind == record.Bool, t.Kind == record.Int, t.Kind == record.Decimal:
		*t = record.Type{Kind: t.Kind}
	case t.Kind == record.Date, t.Kind == record.DateTime:
		*t = columnar.TimeType(t.Kind)
	default: // as in Hive, empty text goes where NULL does
		text := record.Type{Kind: record.Text, NullText: new(""), Traits: record.Spelled}
		if field.Type != nil {
			text.Name, text.Length = t.Name, t.Length
		}
		*t = text
	}
	return key, nil
}

// appendEscaped escapes what Hive does.
func appendEscaped(dst, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// appendFolder adds the key's folder to a partition's name.
func (k *partitionKey) appendFolder(name []byte, v record.Value) ([]byte, error) {
	if len(name) > 0 {
		name = append(name, '/')
	}
	start := len(name)
	name = append(appendEscaped(name, []byte(k.Name)), '=')
	var spelled [64]byte
	switch {
	case v.Kind == record.Null:
		return append(name, format.NullPartition...), nil
	case v.Kind == record.Decimal:
		name = append(name, record.TrimDecimal(v.B)...)
	case string(v.B) == format.NullPartition:
		return nil, errors.New("the value is Hive's name for NULL, so it cannot name a partition")
	default:
		name = appendEscaped(name, v.AppendText(spelled[:0], nil))
	}
	if size := len(name) - start; size > mostInFolderName {
		return nil, fmt.Errorf("the name of its partition's folder would have %d bytes, over the limit of %d", size, mostInFolderName)
	}
	return name, nil
}

// appendName appends that of a row's partition. Its error is a [*connector.RowError].
func (p partitioning) appendName(name []byte, catalog Catalog, rows record.Rows, row int) (_ []byte, err error) {
	for i := range p {
		v := p[i].constant
		if p[i].from >= 0 {
			v = rows.Value(row, p[i].from)
		}
		name, err = p[i].appendFolder(name, v)
		if err == nil {
			err = catalog.CheckValue(v)
		}
		if err != nil {
			return nil, &connector.RowError{Row: row, Column: p[i].Name, Cause: record.CauseConversion, Err: err}
		}
	}
	return name, nil
}

// valuesOf reads a partition's name.
func (p partitioning) valuesOf(name string) ([]record.Value, error) {
	values := make([]record.Value, len(p))
	folders := strings.Split(name, "/")
	for i := range p {
		if len(folders) != len(p) || !p[i].names(folders[i]) {
			return nil, fmt.Errorf("%s is not the name of a partition by %s", name, strings.Join(p.names(), " and "))
		}
		_, text, _ := strings.Cut(folders[i], "=")
		if text == format.NullPartition {
			continue
		}
		from := record.Type{Kind: record.Text}
		v, altered, err := record.NewCast(from, p[i].Column, record.CastOptions{}).Apply(record.TextValue([]byte(config.Unescape(text))))
		if err == nil && altered && v.Kind != record.Null {
			err = fmt.Errorf("it is not exactly a value of the column, which would have %s", v)
		}
		if err != nil {
			return nil, fmt.Errorf("the partition %s: %w", name, err)
		}
		values[i] = v.Clone()
	}
	return values, nil
}

// names reports whether a folder has the key's name.
func (k *partitionKey) names(folder string) bool {
	name, _, is := strings.Cut(folder, "=")
	return is && strings.EqualFold(config.Unescape(name), k.Name)
}

func (p partitioning) names() []string {
	names := make([]string, len(p))
	for i := range p {
		names[i] = p[i].Name
	}
	return names
}

// respell returns the name that waybill gives to a partition which others may call hour=07, or "" if it would write no such one.
func (p partitioning) respell(name string) string {
	values, err := p.valuesOf(name)
	var own []byte
	for i := 0; i < len(values) && err == nil; i++ {
		own, err = p[i].appendFolder(own, values[i])
	}
	return string(own)
}
