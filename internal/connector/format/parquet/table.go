package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A table is a file's footer.
type table struct {
	footer footer
	// nodes has one for each field.
	nodes  []*node
	groups []columnar.Group
}

func (t *table) Groups() []columnar.Group { return t.groups }

func (t *table) Fields() []columnar.Field {
	fields := make([]columnar.Field, len(t.nodes))
	for i := range fields {
		fields[i] = t.nodes[i].describe()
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
	t, encoded := new(table), make([]byte, length)
	if _, err := in.ReadAt(encoded, end-length); err != nil {
		return nil, err
	}
	if _, err := decode(encoded, &t.footer); err != nil {
		return nil, columnar.Damaged("its footer: %s", err.Error())
	}
	if t.footer.Encryption.Value != nil {
		return nil, errEncrypted
	}
	chunks, err := t.readSchema()
	if err != nil {
		return nil, err
	}
	return t, t.readGroups(chunks, end-length)
}

// readSchema returns how many chunks a row group has.
func (t *table) readSchema() (chunks int, _ error) {
	root, rest, err := cutElement(t.footer.Schema, 0)
	if err != nil || len(rest) > 0 {
		return 0, errMalformedSchema
	}
	var r schemaReader
	t.nodes = r.fields(root.children, levels{})
	kinds := columnar.ParseKinds([]byte(t.footer.valueOf(columnar.KindsKey)))
	for _, n := range t.nodes {
		for _, l := range n.leaves {
			if l.physical == meta.Int96 {
				t.zoneInt96(l)
			} else if l.Type.Kind == record.Text && kinds[n.name] == record.Time {
				l.Type = columnar.TimeType(record.Time)
			}
		}
	}
	return r.chunks, nil
}

// zoneInt96 follows Hive's rule: what Java's library wrote is in UTC, and what any other did is a clock's time.
// waybill's own files give back the clock's time that they were given.
func (t *table) zoneInt96(l *leaf) {
	if !strings.HasPrefix(t.footer.CreatedBy, "parquet-mr") {
		return
	}
	var zone *time.Location
	if name := t.footer.valueOf(zoneKey); name != "" {
		zone, _ = record.ParseZone(name) // without it, the instant is still right
	}
	if zone != nil && strings.HasPrefix(t.footer.CreatedBy, javaLikeWriter) {
		l.zone = zone
	} else {
		l.Type.Kind, l.Type.Zone = record.Instant, zone
	}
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
			offset, length := chunk.Metadata.start(), chunk.Metadata.PackedSize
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
	if rows != t.footer.NumRows && t.footer.NumRows != 0 { // an old writer in Rust left it at 0
		return columnar.Damaged("it claims %d rows, and its row groups %d", t.footer.NumRows, rows)
	}
	return nil
}

// Cursors implements [columnar.Table].
func (t *table) Cursors(in io.ReaderAt, group int, fields []int) (cursors []columnar.Cursor, _ error) {
	var among int
	var scratch []byte
	for _, field := range fields {
		among += len(t.nodes[field].leaves)
	}
	for _, field := range fields {
		n := t.nodes[field]
		var below []*cursor
		for _, l := range n.leaves {
			chunk := &t.footer.RowGroups[group].Columns[l.chunk].Metadata
			if _, known := codecs[chunk.Codec]; !known && chunk.Codec != meta.Lz4 {
				return nil, fmt.Errorf("the column %s is packed with %s, which is not supported", n.name, chunk.Codec)
			}
			rows := t.groups[group].Rows
			if chunk.NumValues < rows || chunk.NumValues > rows && l.levels.repetition == 0 || chunk.Type != l.physical {
				return nil, columnar.Damaged("the column %s does not fit row group %d", n.name, group+1)
			}
			span := columnar.NewSpan(in, chunk.start(), chunk.PackedSize, among)
			below = append(below, &cursor{leaf: l, pages: pages{span: span, codec: chunk.Codec, values: chunk.NumValues, scratch: &scratch}})
		}
		if n.shape == plainShape {
			cursors = append(cursors, below[0])
		} else {
			cursors = append(cursors, &nestedCursor{root: n, cursors: below, out: columnar.Builder{Kind: n.describe().Type.Kind}})
		}
	}
	return cursors, nil
}
