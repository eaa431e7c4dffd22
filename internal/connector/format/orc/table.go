package orc

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A table is a file's footer.
type table struct {
	packing
	fields []columnar.Field
	// nodes has one for each field.
	nodes  []*node
	groups []columnar.Group
	// footers has the length of each stripe's.
	footers []int64
}

func (t *table) Fields() []columnar.Field { return t.fields }
func (t *table) Groups() []columnar.Group { return t.groups }

func open(in io.ReaderAt, size int64) (columnar.Table, error) {
	script, err := readPostscript(in, size)
	if err != nil {
		return nil, err
	}
	t, end := new(table), size-1-int64(len(script))
	switch number, blockSize := script.get(scriptCodec), script.get(scriptBlockSize); {
	case number >= uint64(len(codecs)) || number > 0 && blockSize > mostBlockSize:
		return nil, columnar.Damaged("its compression is number %d, in blocks of %d bytes", number, blockSize)
	case codecs[number] == "LZO":
		return nil, errors.New("the file is packed with LZO, which is not supported")
	default:
		t.packing = packing{codecs[number], int(blockSize)}
	}
	length := script.get(scriptFooterLength)
	if length > uint64(min(end, columnar.MaxFooterBytes)) {
		return nil, columnar.Damaged("it claims a footer of %d bytes", length)
	}
	end -= int64(length)
	footer, err := t.input(in, end, int64(length), 1).whole()
	switch {
	case err != nil:
		return nil, err
	case footer.last(fileEncryption) != nil:
		return nil, errors.New("the file is encrypted, which is not supported")
	}
	if err := t.readTypes(footer); err != nil {
		return nil, err
	}
	return t, t.readStripes(footer, uint64(end))
}

func readPostscript(in io.ReaderAt, size int64) (message, error) {
	tail := make([]byte, min(size, 256))
	if _, err := in.ReadAt(tail, size-int64(len(tail))); err != nil && len(tail) > 0 {
		return nil, err
	}
	if end := len(tail) - 1; end > 0 && int(tail[end]) <= end {
		script := message(tail[end-int(tail[end]) : end])
		if script.valid() && (string(script.last(scriptMagic)) == magic || lacksOnlyMagic(script, in)) {
			return script, nil
		}
	}
	return nil, errors.New("the file does not end as ORC does, so it is cut short or of another format")
}

// lacksOnlyMagic reports whether a postscript is like Presto's, whose files have the magic only at their start.
func lacksOnlyMagic(script message, in io.ReaderAt) bool {
	if script.last(scriptMagic) != nil || script.last(scriptVersion) == nil {
		return false
	}
	head := make([]byte, len(magic))
	_, err := in.ReadAt(head, 0)
	return err == nil && string(head) == magic
}

func (t *table) input(in io.ReaderAt, offset, length int64, among int) *input {
	return &input{packing: t.packing, span: columnar.NewSpan(in, offset, length, among)}
}

func (t *table) readTypes(footer message) error {
	// A type takes at least a byte, so a footer could hold more than memory does.
	const mostTypes = 16 * format.MaxColumns
	var types []message
	for each := range footer.all(fileTypes) {
		types = append(types, each)
		if len(types) > mostTypes || !each.valid() || len(each) > 1<<24 {
			return columnar.Damaged("its types are malformed, or more than %d", mostTypes)
		}
	}
	tree := typeTree{types: types}
	root, err := tree.next(0)
	if err != nil {
		return err
	}
	t.nodes = root.children
	if root.kind != kindStruct { // Hive calls such a column so
		root.name, t.nodes = "_col0", []*node{root}
	}
	kinds := kindsIn(footer)
	var names []string
	for _, n := range t.nodes {
		if values := n.values(); values.kind == kindTimestamp && kinds[n.name] == record.Instant {
			values.kind, values.Type = kindInstant, columnar.TimeType(record.Instant)
		}
		t.fields, names = append(t.fields, n.describe()), append(names, n.name)
	}
	if slices.Equal(names, transactionalColumns) {
		return errTransactional
	}
	return nil
}

// transactionalColumns are those of a file that has the changes to a Hive table, and not its rows.
var transactionalColumns = []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}

var errTransactional = errors.New("the file belongs to a transactional (ACID) table of Hive's, whose files hold changes and not rows; " +
	"read the table with hivereader")

func kindsIn(footer message) columnar.Kinds {
	for item := range footer.all(fileMetadata) {
		if string(item.last(metadataName)) == columnar.KindsKey {
			return columnar.ParseKinds(item.last(metadataValue))
		}
	}
	return nil
}

func (t *table) readStripes(footer message, end uint64) error {
	var rows, last uint64
	for stripe := range footer.all(fileStripes) {
		offset, count := stripe.get(stripeOffset), stripe.get(stripeRows)
		sizes := []uint64{stripe.get(stripeIndexLength), stripe.get(stripeDataLength), stripe.get(stripeFooterLength)}
		length := sizes[0] + sizes[1] + sizes[2]
		if offset < last || max(offset, slices.Max(sizes)) > end || offset+length > end || sizes[2] == 0 || count > 1<<40 {
			return columnar.Damaged("stripe %d lies outside it", len(t.groups)+1)
		}
		t.groups = append(t.groups, columnar.Group{Rows: int64(count), Offset: int64(offset), Length: int64(length)})
		t.footers, rows, last = append(t.footers, int64(sizes[2])), rows+count, offset+length
	}
	if rows != footer.get(fileRows) {
		return columnar.Damaged("it claims %d rows, and its stripes %d", footer.get(fileRows), rows)
	}
	return nil
}

// Cursors implements [columnar.Table].
func (t *table) Cursors(in io.ReaderAt, group int, fields []int) ([]columnar.Cursor, error) {
	stripe := t.groups[group]
	end := stripe.Offset + stripe.Length - t.footers[group]
	footer, err := t.input(in, end, t.footers[group], 1).whole()
	if err != nil {
		return nil, err
	}
	columns := map[uint64]*stripeColumn{}
	var zoned bool
	for _, field := range fields {
		t.nodes[field].walk(func(n *node) {
			columns[n.number], zoned = new(stripeColumn), zoned || n.kind == kindTimestamp
		})
	}
	zone := time.UTC
	if name := string(footer.last(stripeZone)); name != "" && zoned {
		zone, err = record.ParseZone(name)
		if err != nil {
			return nil, fmt.Errorf("the zone in which the file was written: %w", err)
		}
	}
	err = layOut(footer, columns, stripe.Offset, end)
	open := func(n *node) (*cursor, error) {
		column, streams := columns[n.number], [streamKinds]*input{}
		for kind, place := range column.streams {
			streams[kind] = t.input(in, place.offset, place.length, 2*len(columns))
		}
		return newCursor(n.kind, &n.Type, column.encoding, streams, zone)
	}
	cursors := make([]columnar.Cursor, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		if n := t.nodes[fields[i]]; n.plain() {
			cursors[i], err = open(n)
		} else {
			cursors[i], err = newNestedCursor(n, open)
		}
	}
	return cursors, err
}

// A stripeColumn is where a column's streams are.
type stripeColumn struct {
	streams  [streamKinds]struct{ offset, length int64 }
	encoding message
}

// layOut fills in some columns, which it knows by their numbers.
func layOut(footer message, columns map[uint64]*stripeColumn, offset, end int64) error {
	for stream := range footer.all(stripeStreams) {
		kind, length := stream.get(streamKindField), stream.get(streamBytes)
		if length > uint64(end-offset) {
			return columnar.Damaged("a stream lies outside its stripe")
		}
		if column := columns[stream.get(streamColumn)]; column != nil && kind < streamKinds {
			column.streams[kind].offset, column.streams[kind].length = offset, int64(length)
		}
		offset += int64(length)
	}
	var number uint64
	var described int
	for encoding := range footer.all(stripeEncodings) {
		if column := columns[number]; column != nil {
			column.encoding = encoding
			described++
		}
		number++
	}
	if offset != end || described < len(columns) {
		return columnar.Damaged("a stripe's footer does not describe all of it")
	}
	return nil
}
