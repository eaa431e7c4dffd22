package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const sampleRows = 40

func sample(t testing.TB, f *columnar.Format, codec codec.Compression) []byte {
	t.Helper()
	kinds := []record.Kind{record.Int, record.Array, record.Bool, record.Float, record.Decimal, record.Text, record.Date, record.DateTime}
	rows := table{Batch: record.NewBatch(len(kinds))}
	for _, kind := range kinds {
		rows.columns = append(rows.columns, record.Column{Name: kind.String(), Type: record.Type{Kind: kind, Precision: 9, Scale: 2, Elem: &record.Type{Kind: record.Int}}})
	}
	for n := range int64(sampleRows) {
		for i, kind := range kinds {
			v := record.Value{Kind: kind, N: n * n, B: fmt.Appendf(nil, "%d.50", n)}
			if kind == record.Array {
				v.B = fmt.Appendf(nil, "{%d,NULL}", n)
			}
			if kind == record.Bool {
				v.N %= 2
			}
			if int(n)%len(kinds) == i {
				v = record.Value{}
			}
			rows.Append(v)
		}
	}
	return write(t, f, &format.WriteOptions{Hive: true, Format: format.Text{Compression: codec}}, rows)
}

// count reads every value of a file, up to far more rows than a sample has.
func count(f *columnar.Format, file []byte) (rows int64, _ error) {
	in := bytes.NewReader(file)
	table, err := f.Open(in, in.Size())
	if err != nil {
		return 0, err
	}
	var fields []int
	for i, field := range table.Fields() {
		if field.Unreadable == "" {
			fields = append(fields, i)
		}
	}
	for i, group := range table.Groups() {
		cursors, err := table.Cursors(in, i, fields)
		for row := int64(0); row < min(group.Rows, 10_000) && err == nil; row++ {
			for j := 0; j < len(cursors) && err == nil; j++ {
				_, err = cursors[j].Next()
				if errors.Is(err, columnar.ErrRounded) {
					err = nil
				}
			}
		}
		rows += group.Rows
		if err != nil {
			return 0, err
		}
	}
	return rows, nil
}

var sampleCodecs = []codec.Compression{codec.Uncompressed, codec.Snappy, codec.LZ4, codec.Zstd}

func TestDamageIsNeverAShorterSuccessOrALargeAllocation(t *testing.T) {
	for name, f := range formats {
		for _, codec := range sampleCodecs {
			whole := sample(t, f, codec)
			if rows, err := count(f, whole); rows != sampleRows {
				t.Fatalf("%s %s: %d rows, %v", name, codec, rows, err)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for at := range whole {
				if rows, err := count(f, whole[:at]); err == nil {
					t.Errorf("%s %s, cut at %d: %d rows", name, codec, at, rows)
				}
				for _, b := range []byte{0, 0x7f, 0xff, whole[at] ^ 1} {
					damaged := slices.Clone(whole)
					damaged[at] = b
					if rows, err := count(f, damaged); err == nil && rows != sampleRows {
						t.Errorf("%s %s, with %#x at %d: %d rows", name, codec, b, at, rows)
					}
				}
			}
			runtime.ReadMemStats(&after)
			if (after.TotalAlloc-before.TotalAlloc)/uint64(len(whole)) > 32<<20 {
				t.Errorf("%s %s: %d bytes were allocated", name, codec, after.TotalAlloc-before.TotalAlloc)
			}
		}
	}
}

// fuzz looks for a panic, or a read that never ends. A file's rows are bounded by its footer's claim.
func fuzz(f *testing.F, format *columnar.Format) {
	f.Helper()
	for _, codec := range sampleCodecs {
		f.Add(sample(f, format, codec))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, err := count(format, file); rows < 0 || err != nil && err.Error() == "" {
			t.Errorf("%d rows, %v", rows, err)
		}
	})
}

func FuzzORC(f *testing.F)     { fuzz(f, formats["orc"]) }
func FuzzParquet(f *testing.F) { fuzz(f, formats["parquet"]) }
