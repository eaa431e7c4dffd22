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
	// columns has the number that each field's streams go by, and kinds its type.
	columns []uint64
	kinds   []typeKind
	groups  []columnar.Group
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
		if script := message(tail[end-int(tail[end]) : end]); script.valid() && string(script.last(scriptMagic)) == magic {
			return script, nil
		}
	}
	return nil, errors.New("the file does not end as ORC does, so it is cut short or of another format")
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
	if len(types) == 0 || typeKind(types[0].get(typeKindField)) != kindStruct {
		return errors.New("the file's rows are not made of columns")
	}
	t.columns = types[0].numbers(typeChildren)
	for name := range types[0].all(typeNames) {
		i := len(t.fields)
		if i == len(t.columns) || t.columns[i] >= uint64(len(types)) || i > 0 && t.columns[i] <= t.columns[i-1] {
			return columnar.Damaged("the column %q has no type", name)
		}
		column := types[t.columns[i]]
		t.fields, t.kinds = append(t.fields, fieldOf(string(name), column)), append(t.kinds, typeKind(column.get(typeKindField)))
	}
	if len(t.fields) != len(t.columns) {
		return columnar.Damaged("a column has no name")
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
	zone := time.UTC
	if name := string(footer.last(stripeZone)); name != "" && slices.ContainsFunc(fields, func(i int) bool {
		return t.kinds[i] == kindTimestamp
	}) {
		zone, err = record.ParseZone(name)
		if err != nil {
			return nil, fmt.Errorf("the zone in which the file was written: %w", err)
		}
	}
	columns, err := t.layOut(footer, fields, stripe.Offset, end)
	cursors := make([]columnar.Cursor, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		column, streams := columns[t.columns[fields[i]]], [streamKinds]*input{}
		for kind, place := range column.streams {
			streams[kind] = t.input(in, place.offset, place.length, 2*len(fields))
		}
		cursors[i], err = newCursor(t.kinds[fields[i]], &t.fields[fields[i]].Type, column.encoding, streams, zone)
	}
	return cursors, err
}

// A stripeColumn is where a column's streams are.
type stripeColumn struct {
	streams  [streamKinds]struct{ offset, length int64 }
	encoding message
}

func (t *table) layOut(footer message, fields []int, offset, end int64) (map[uint64]*stripeColumn, error) {
	columns := map[uint64]*stripeColumn{}
	for _, field := range fields {
		columns[t.columns[field]] = new(stripeColumn)
	}
	for stream := range footer.all(stripeStreams) {
		kind, length := stream.get(streamKindField), stream.get(streamBytes)
		if length > uint64(end-offset) {
			return nil, columnar.Damaged("a stream lies outside its stripe")
		}
		if column := columns[stream.get(streamColumn)]; column != nil && kind < streamKinds {
			column.streams[kind].offset, column.streams[kind].length = offset, int64(length)
		}
		offset += int64(length)
	}
	var number uint64
	for encoding := range footer.all(stripeEncodings) {
		if column := columns[number]; column != nil {
			column.encoding = encoding
		}
		number++
	}
	if offset != end || len(fields) > 0 && number <= t.columns[slices.Max(fields)] {
		return nil, columnar.Damaged("a stripe's footer does not describe all of it")
	}
	return columns, nil
}
