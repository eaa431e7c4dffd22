package stream_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/stream"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestSourceConformance(t *testing.T) {
	connectortest.TestSource(t, connectortest.SourceSuite{Reader: func(_ *testing.T, rows int) connector.Reader {
		reader := &stream.Reader{Columns: []stream.Column{
			{Kind: record.Int, Counter: true}, {Kind: record.Text, Min: 1, Max: 10}, {Kind: record.Decimal, Min: -5, Max: 5},
		}}
		for _, count := range []int{rows - rows/3, rows / 3} {
			if count > 0 {
				reader.Counts = append(reader.Counts, int64(count))
			}
		}
		return reader
	}})
}

func TestTargetConformance(t *testing.T) {
	writer := &stream.Writer{Print: true, Delimiter: "\x01", Null: "\x02"}
	connectortest.TestTarget(t, connectortest.TargetSuite{
		Fits: func(v record.Value) bool { return v.Kind != record.Text || !bytes.ContainsAny(v.B, "\r\n") },
		Open: func(t *testing.T) connectortest.Store {
			t.Helper()
			var printed bytes.Buffer
			return connectortest.Store{Writer: writer, Stdout: &printed, Contents: func() connector.Source {
				if printed.Len() == 0 {
					return nil
				}
				path := filepath.Join(t.TempDir(), "printed")
				if err := os.WriteFile(path, printed.Bytes(), 0o600); err != nil {
					t.Fatal(err)
				}
				reader := &files.Reader{Paths: []config.Phrase{{Text: path}}}
				reader.Format = format.Text{Delimiter: writer.Delimiter, Null: &writer.Null}
				return connectortest.OpenSource(t, reader)
			}}
		},
	})
}

func TestRandomValuesStayInTheirBounds(t *testing.T) {
	source := connectortest.OpenSource(t, &stream.Reader{Counts: []int64{2000}, Columns: []stream.Column{
		{Kind: record.Int, Min: -1, Max: 1}, {Kind: record.Text, Min: 0, Max: 2}, {Kind: record.Bool, Min: 0, Max: 5},
	}})
	numbers, lengths := map[int64]bool{}, map[int]bool{}
	for _, row := range connectortest.ReadAll(t, source, 1) {
		numbers[row[0].N], lengths[len(row[1].B)] = true, true
		if row[2].N != 1 {
			t.Fatal("a false came although its weight is 0")
		}
	}
	if len(numbers) != 3 || !numbers[-1] || !numbers[1] || len(lengths) != 3 || !lengths[0] || !lengths[2] {
		t.Errorf("numbers %v and lengths %v, want all of -1..1 and 0..2", numbers, lengths)
	}
}
