package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A table is a file's footer.
type table struct {
	footer meta.FileMetaData
	leaves []leaf
	groups []columnar.Group
}

func (t *table) Groups() []columnar.Group { return t.groups }

func (t *table) Fields() []columnar.Field {
	fields := make([]columnar.Field, len(t.leaves))
	for i := range fields {
		fields[i] = t.leaves[i].Field
	}
	return fields
}

var errEncrypted = errors.New("the file is encrypted, which is not supported")

func open(in io.ReaderAt, size int64) (columnar.Table, error) {
	var tail [8]byte
	end := size - int64(len(tail))
	if end >= int64(len(magic)) {
		if _, err := in.ReadAt(tail[:], end); err != nil {
			return nil, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == "PARE":
		return nil, errEncrypted
	case string(tail[4:]) != magic:
		return nil, errors.New("the file does not end as Parquet does, so it is cut short or of another format")
	case length > min(end-int64(len(magic)), columnar.MaxFooterBytes):
		return nil, columnar.Damaged("it claims a footer of %d bytes", length)
	}
	t, footer := new(table), make([]byte, length)
	if _, err := in.ReadAt(footer, end-length); err != nil {
		return nil, err
	}
	if _, err := decode(footer, &t.footer); err != nil {
		return nil, columnar.Damaged("its footer: %s", err.Error())
	}
	if t.footer.EncryptionAlgorithm.Value != nil {
		return nil, errEncrypted
	}
	chunks, err := t.readSchema()
	if err != nil {
		return nil, err
	}
	t.zoneInt96()
	return t, t.readGroups(chunks, end-length)
}

// readSchema returns how many chunks a row group has. The schema is a tree, with each element before its children.
func (t *table) readSchema() (chunks int, _ error) {
	schema, below := t.footer.Schema, 0
	for i := 1; i < len(schema); i++ {
		e := &schema[i]
		children := int(max(e.NumChildren.V, 0))
		switch {
		case below > 0:
			below--
		case children > 0:
			t.leaves = append(t.leaves,
				leaf{Field: columnar.Field{Column: record.Column{Name: e.Name}, Unreadable: nestedName(e)}})
		default:
			l := leafOf(e)
			l.chunk = chunks
			t.leaves = append(t.leaves, l)
		}
		below += children
		if children == 0 {
			chunks++
		}
	}
	if len(schema) == 0 || below > 0 || len(t.leaves) != int(schema[0].NumChildren.V) {
		return 0, columnar.Damaged("its schema is malformed")
	}
	return chunks, nil
}

func nestedName(e *meta.SchemaElement) string {
	switch {
	case e.ConvertedType.Valid && e.ConvertedType.V == deprecated.List:
		return "a list"
	case e.ConvertedType.Valid && (e.ConvertedType.V == deprecated.Map || e.ConvertedType.V == deprecated.MapKeyValue):
		return "a map"
	}
	return "a struct"
}

// zoneInt96 follows Hive's rule: what Java's library wrote is in UTC, and what any other did is a clock's time.
func (t *table) zoneInt96() {
	for i := range t.leaves {
		l := &t.leaves[i]
		if l.physical != meta.Int96 || !strings.HasPrefix(t.footer.CreatedBy, "parquet-mr") {
			continue
		}
		l.Type.Kind = record.Instant
		for _, pair := range t.footer.KeyValueMetadata {
			if pair.Key == "writer.time.zone" {
				l.Type.Zone, _ = record.ParseZone(pair.Value) // without it, the instant is still right
			}
		}
	}
}

func startOf(chunk *meta.ColumnMetaData) int64 {
	// Some writers give 0 for the offset of pages that a chunk does not have.
	if chunk.DictionaryPageOffset > 0 && (chunk.DictionaryPageOffset < chunk.DataPageOffset || chunk.DataPageOffset == 0) {
		return chunk.DictionaryPageOffset
	}
	return chunk.DataPageOffset
}

func (t *table) readGroups(chunks int, end int64) error {
	var rows int64
	for i, group := range t.footer.RowGroups {
		if len(group.Columns) != chunks || group.NumRows < 0 || group.NumRows > 1<<40 {
			return columnar.Damaged("row group %d is malformed", i+1)
		}
		from, to := end, int64(0)
		for j := range group.Columns {
			chunk := &group.Columns[j]
			offset, length := startOf(&chunk.MetaData), chunk.MetaData.TotalCompressedSize
			if offset < 0 || length < 0 || length > end-offset || chunk.FilePath != "" {
				return columnar.Damaged("row group %d lies outside it", i+1)
			}
			from, to = min(from, offset), max(to, offset+length)
		}
		t.groups, rows = append(t.groups, columnar.Group{
			Rows:   group.NumRows,
			Offset: from,
			Length: max(to-from, 0),
		}), rows+group.NumRows
	}
	if rows != t.footer.NumRows {
		return columnar.Damaged("it claims %d rows, and its row groups %d", t.footer.NumRows, rows)
	}
	return nil
}

// Cursors implements [columnar.Table].
func (t *table) Cursors(in io.ReaderAt, group int, fields []int) (cursors []columnar.Cursor, _ error) {
	for _, field := range fields {
		l := &t.leaves[field]
		chunk := &t.footer.RowGroups[group].Columns[l.chunk].MetaData
		if _, known := codecs[chunk.Codec]; !known && chunk.Codec != meta.Lz4 {
			return nil, fmt.Errorf("the column %s is packed with %s, which is not supported", l.Name, chunk.Codec)
		}
		if chunk.NumValues != t.groups[group].Rows || chunk.Type != l.physical {
			return nil, columnar.Damaged("the column %s does not fit row group %d", l.Name, group+1)
		}
		span := columnar.NewSpan(in, startOf(chunk), chunk.TotalCompressedSize, len(fields))
		cursors = append(cursors, &cursor{leaf: l, pages: pages{span: span, codec: chunk.Codec, values: chunk.NumValues}})
	}
	return cursors, nil
}
