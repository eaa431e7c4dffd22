package format_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/parquet"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// orders has a key, a time and a note that never repeat, and columns with few values.
func orders() (fields []format.Field, rows *record.Batch) {
	for i, kind := range []record.Kind{record.Int, record.DateTime, record.Int, record.Float, record.Text, record.Text, record.Text} {
		fields = append(fields, format.Field{Name: fmt.Sprint("c", i), Source: record.Type{Kind: kind}})
	}
	rows, random := record.NewBatch(len(fields)), rand.New(rand.NewPCG(1, 2))
	for n := range int64(1_000_000) {
		rows.AppendNumber(record.Int, n)
		rows.AppendNumber(record.DateTime, n*1e6+random.Int64N(1e6))
		rows.AppendNumber(record.Int, random.Int64N(5000))
		rows.Append(record.FloatValue(float64(random.IntN(1000)) / 10))
		rows.AppendBytes(record.Text, fmt.Append(nil, "status ", random.IntN(5)))
		rows.AppendBytes(record.Text, fmt.Append(nil, "the street number ", random.IntN(2000)))
		rows.AppendBytes(record.Text, fmt.Appendf(nil, "note %x", random.Uint64()))
	}
	return fields, rows
}

type counting struct{ bytes int }

func (c *counting) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return len(p), nil
}

const benchmarkChunk, benchmarkGroup = 5000, 350_000

// writeWithParquetGo gives that library whole columns, which is its quickest way, and tells it which should have dictionaries.
func writeWithParquetGo(b *testing.B, out io.Writer, fields []format.Field, rows *record.Batch) {
	b.Helper()
	group := parquetgo.Group{}
	for i, field := range fields {
		node := map[record.Kind]parquetgo.Node{record.Float: parquetgo.Leaf(parquetgo.DoubleType), record.Text: parquetgo.String()}[field.Source.Kind]
		if node == nil {
			node = parquetgo.Int(64)
		}
		if i >= 2 && i <= 5 {
			node = parquetgo.Encoded(node, &parquetgo.RLEDictionary)
		} else {
			node = parquetgo.Encoded(node, &parquetgo.Plain)
		}
		group[field.Name] = parquetgo.Optional(node)
	}
	w := parquetgo.NewWriter(out, parquetgo.NewSchema("schema", group), parquetgo.Compression(&parquetgo.Snappy), parquetgo.DataPageVersion(1))
	var values []parquetgo.Value
	for from := 0; from < rows.Len(); from += benchmarkChunk {
		for i, column := range w.ColumnWriters() {
			values = values[:0]
			for at := from; at < from+benchmarkChunk; at++ {
				switch row := rows.Rows(at, at+1).Row(0); row.Kind(i) {
				case record.Text:
					values = append(values, parquetgo.ByteArrayValue(row.B(i)).Level(0, 1, i))
				case record.Float:
					values = append(values, parquetgo.DoubleValue(math.Float64frombits(uint64(row.N(i)))).Level(0, 1, i))
				default:
					values = append(values, parquetgo.Int64Value(row.N(i)).Level(0, 1, i))
				}
			}
			_, err := column.WriteRowValues(values)
			check(b, err)
		}
		if (from+benchmarkChunk)%benchmarkGroup == 0 {
			check(b, w.Flush())
		}
	}
	check(b, w.Close())
}

// BenchmarkParquetWriters gives the time and the size of parquet-go's file as multiples of those of waybill's.
func BenchmarkParquetWriters(b *testing.B) {
	fields, rows := orders()
	writer, err := parquet.Format.Write(&format.WriteOptions{Format: format.Text{Compression: codec.Snappy}}, fields)
	check(b, err)
	var own, other counting
	var ownTime, otherTime time.Duration
	for b.Loop() {
		began := time.Now()
		encoder := writer.Start(&own)
		for from := 0; from < rows.Len(); from += benchmarkChunk {
			check(b, encoder.Write(rows.Rows(from, from+benchmarkChunk)))
		}
		check(b, encoder.Close())
		ownTime += time.Since(began)
		began = time.Now()
		writeWithParquetGo(b, &other, fields, rows)
		otherTime += time.Since(began)
	}
	b.ReportMetric(float64(otherTime)/float64(ownTime), "time")
	b.ReportMetric(float64(other.bytes)/float64(own.bytes), "size")
}
