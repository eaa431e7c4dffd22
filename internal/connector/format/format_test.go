package format_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/connector/format/orc"
	"github.com/waybill-sync/waybill/internal/connector/format/parquet"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

var formats = map[string]*columnar.Format{"parquet": parquet.Format, "orc": orc.Format}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A table is all that was read from a file.
type table struct {
	*record.Batch
	columns []record.Column
	altered int
}

func read(t *testing.T, path string, columns ...format.Column) (got table, _ error) {
	ctx := t.Context()
	file, err := store.Find(ctx, store.Local{}, path)
	check(t, err)
	reader, err := formats[path[strings.LastIndexAny(path, ".-")+1:]].Read(ctx, []store.File{file},
		&format.ReadOptions{Columns: columns}, slog.New(slog.DiscardHandler))
	if err != nil {
		return got, err
	}
	got.columns = reader.Columns()
	got.Batch = record.NewBatch(len(got.columns))
	out := connector.NewEmitter(connector.NewBlock(len(got.columns)), 0, func(block *connector.Block) (*connector.Block, error) {
		got.AppendRows(block.Rows(0, block.Len()))
		got.altered += len(block.Flaws)
		block.Reset()
		return block, nil
	})
	for piece := range reader.Cut(ctx, 0, 2) {
		err = errors.Join(err, reader.Read(ctx, 0, piece, out), out.Flush())
	}
	return got, err
}

func write(t testing.TB, f *columnar.Format, config *format.WriteOptions, from table) []byte {
	t.Helper()
	var fields []format.Field
	for _, column := range from.columns {
		fields = append(fields, format.Field{Name: column.Name, Source: column.Type})
	}
	writer, err := f.Write(config, fields)
	check(t, err)
	var file bytes.Buffer
	encoder := writer.Start(&file)
	check(t, errors.Join(encoder.Write(from.Rows(0, from.Len()/3)), encoder.Write(from.Rows(from.Len()/3, from.Len())), encoder.Close()))
	return file.Bytes()
}

func arrow(t *testing.T, args ...string) string {
	t.Helper()
	output, err := testserver.PyArrow(t, append([]string{"testdata/arrow.py"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// same compares a value with pyarrow's spelling of it.
func same(v record.Value, want *string) bool {
	if v.Kind == record.Null || want == nil {
		return v.Kind == record.Null && want == nil
	}
	switch v.Kind {
	case record.Bytes:
		return hex.EncodeToString(v.B) == *want
	case record.Float, record.Float32:
		f, err := strconv.ParseFloat(*want, 64)
		return err == nil && math.Float64bits(f) == uint64(v.N)
	case record.DateTime, record.Instant, record.Time:
		return strings.HasSuffix(time.UnixMicro(v.N).UTC().Format("2006-01-02T15:04:05.000000"), *want)
	default:
		return v.String() == *want
	}
}

func TestWithPyArrow(t *testing.T) {
	folder := t.TempDir()
	arrow(t, "write", folder)
	var want map[string][]*string
	spelled, err := os.ReadFile(filepath.Join(folder, "values.json"))
	check(t, errors.Join(err, json.Unmarshal(spelled, &want)))

	t.Run("waybill reads what it writes", func(t *testing.T) {
		for extension, count := range map[string]int{"parquet": 16, "orc": 20} {
			paths, _ := filepath.Glob(filepath.Join(folder, "*."+extension))
			if len(paths) != count {
				t.Errorf("it wrote %q", paths)
			}
			for _, path := range paths {
				got, err := read(t, path)
				if err != nil || got.Len() != len(want["id"]) || got.altered > 0 || len(got.columns) < 20 {
					t.Errorf("%s: %v", path, err)
					continue
				}
				for i, column := range got.columns {
					for row, text := range want[column.Name] {
						if !same(got.Value(row, i), text) {
							t.Errorf("%s: row %d of %s is %s", filepath.Base(path), row+1, column.Name, record.Excerpt(got.Value(row, i)))
							break
						}
					}
				}
			}
		}
	})

	t.Run("it reads what waybill writes", func(t *testing.T) {
		rows, err := read(t, filepath.Join(folder, "zlib-0.12-0.0.orc"))
		check(t, err)
		args, own := []string{"check"}, t.TempDir()
		for _, name := range []string{
			".parquet", "snappy.parquet", "gzip.parquet", "zstd.parquet", "lz4.parquet", "brotli.parquet",
			"snappy.hive.parquet", ".orc", "snappy.orc", "deflate.orc", "zstd.orc", "lz4.orc",
		} {
			packing, _, _ := strings.Cut(name, ".")
			config := &format.WriteOptions{Hive: strings.Contains(name, "hive"), Format: format.Text{Compression: codec.Compression(packing)}}
			args = append(args, filepath.Join(own, name))
			check(t, os.WriteFile(args[len(args)-1], write(t, formats[filepath.Ext(name)[1:]], config, rows), 0o600))
		}
		if output := arrow(t, args...); output != "12 files\n" {
			t.Error(output)
		}
	})

	t.Run("a column with no type takes that of another file, and halves are floats", func(t *testing.T) {
		var files []store.File
		for _, name := range []string{"untyped", "typed"} {
			file, err := store.Find(t.Context(), store.Local{}, filepath.Join(folder, name+".special-parquet"))
			check(t, err)
			files = append(files, file)
		}
		reader, err := parquet.Format.Read(t.Context(), files, new(format.ReadOptions), slog.New(slog.DiscardHandler))
		check(t, err)
		got, err := read(t, files[0].Path)
		check(t, err)
		if got := fmt.Sprint(reader.Columns()[0].Type.Kind, got.Value(0, 0).Kind, got.Value(0, 1), got.Value(1, 1).Float(), got.Value(2, 1)); got != "text NULL 1.5 -5.960464477539063e-08 Infinity" {
			t.Error(got)
		}
	})

	for extension := range formats {
		special := func(name string) string { return filepath.Join(folder, name+".special-"+extension) }
		nested, err := read(t, special("nested"))
		check(t, err)
		if got := fmt.Sprint(nested.Value(1, 0), nested.Value(0, 1), nested.Value(1, 1).Kind); got != `{"2","3"} {"x":1,"y":2} NULL` {
			t.Errorf("a nested %s file gave %s", extension, got)
		}
		if got, err := read(t, special("nested"), format.Column{Name: "ID", Index: -1}); err != nil || got.Value(1, 0).N != 2 {
			t.Errorf("its flat column: %v", err)
		}
		if got, err := read(t, special("empty")); err != nil || got.Len() != 0 || len(got.columns) != 20 {
			t.Errorf("an empty %s file: %v", extension, err)
		}
		got, err := read(t, special("nanos"))
		check(t, err)
		if fmt.Sprint(got.Value(0, 0).N, got.Value(1, 0).N, got.altered) != "1000000 -1000001 2" {
			t.Errorf("nanoseconds in %s: %s, %s, %s, with %d altered",
				extension, got.Value(0, 0), got.Value(1, 0), got.Value(2, 0), got.altered)
		}
	}
}
