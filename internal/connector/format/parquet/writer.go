package parquet

import (
	"encoding/binary"
	"io"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	plainWriter = "waybill"
	// javaLikeWriter has Hive turn timestamps back from UTC, which it does only for a name that starts so.
	javaLikeWriter = "parquet-mr-waybill"
	// writerVersion is in the form that Java's library needs, or it distrusts the statistics of text.
	writerVersion = " version 1.1.0 (build 0)"
	// zoneKey is Hive's name for the zone that timestamps were turned to UTC from.
	zoneKey = "writer.time.zone"
)

// A writer makes pages of the first version, which every reader takes, each with a checksum.
type writer struct {
	out     columnar.Output
	footer  footer
	columns []*columnWriter
	// rows are those of the row group.
	rows int64
}

func start(out io.Writer, columns []record.Column, options *format.WriteOptions) format.Encoder {
	w := &writer{out: columnar.Output{To: out}}
	w.footer = footer{
		Version:   1,
		CreatedBy: plainWriter + writerVersion,
		Schema:    []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
		RowGroups: []rowGroup{},
	}
	if zone := hiveZone(options); zone != nil {
		w.footer.CreatedBy = javaLikeWriter + writerVersion
		w.footer.Metadata = append(w.footer.Metadata, keyValue{zoneKey, javaName(zone)}, keyValue{"writer.date.proleptic", "true"})
	}
	if kinds := columnar.KindsOf(columns, record.Time); kinds != nil {
		w.footer.Metadata = append(w.footer.Metadata, keyValue{columnar.KindsKey, string(kinds)})
	}
	packer := newPacker(options.Format.Compression, len(columns))
	for i := range columns {
		elements := elementsOf(&columns[i], options.Hive)
		w.footer.Schema = append(w.footer.Schema, elements...)
		w.footer.Orders = append(w.footer.Orders, meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
		w.columns = append(w.columns, newColumnWriter(&columns[i].Type, elements, hiveZone(options), packer))
	}
	w.out.Add([]byte(magic))
	return w
}

func hiveZone(options *format.WriteOptions) *time.Location {
	if !options.Hive {
		return nil
	}
	return options.Zone
}

// javaName spells a fixed zone in the one way that every version of Java takes.
func javaName(zone *time.Location) string {
	if name := zone.String(); strings.Contains(name, "/") || !strings.ContainsAny(name, "+-") {
		return name
	}
	return "GMT" + time.Unix(0, 0).In(zone).Format("-07:00")
}

func check(micros int64, options *format.WriteOptions) error {
	return columnar.CheckClock(hiveZone(options), micros)
}

// rowsAtOnce stay in the processor's cache while each column takes its values.
const rowsAtOnce = 256

func (w *writer) Write(rows record.Rows) error {
	for from := 0; from < rows.Len(); from += rowsAtOnce {
		some := rows.Slice(from, min(from+rowsAtOnce, rows.Len()))
		for i, c := range w.columns {
			c.addRows(some, i)
		}
	}
	w.rows += int64(rows.Len())
	if w.Held()+w.overhead() >= columnar.GroupBytes {
		w.endGroup()
	}
	return w.out.Err
}

func (w *writer) Held() (size int64) {
	for _, c := range w.columns {
		size += c.held()
	}
	return size
}

func (w *writer) overhead() (size int64) {
	for _, c := range w.columns {
		size += c.dictionary.Overhead()
	}
	return size
}

func (w *writer) endGroup() {
	if w.rows == 0 {
		return
	}
	group := rowGroup{NumRows: w.rows, Offset: w.out.Offset}
	for _, c := range w.columns {
		chunk := c.endChunk(&w.out)
		group.Columns = append(group.Columns, columnChunk{Metadata: chunk})
		group.Size += chunk.Size
		group.PackedSize += chunk.PackedSize
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += w.rows
	w.rows = 0
}

func (w *writer) Close() error {
	w.endGroup()
	footer := encode(&w.footer)
	w.out.Add(footer, append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), magic...))
	return w.out.Err
}
