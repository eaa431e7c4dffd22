package files_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var csv = format.Text{Delimiter: ",", Quote: '"', Null: new("")}

// eachPair runs a test for each store with each format.
func eachPair(t *testing.T, test func(*testing.T, testserver.LakeKind, format.Type)) {
	kinds := map[string]testserver.LakeKind{"disk": testserver.Disk}
	maps.Copy(kinds, testserver.Lakes)
	for name, kind := range kinds {
		for _, fileFormat := range []format.Type{format.Delimited, format.JSONLines, format.Parquet, format.ORC} {
			t.Run(strings.TrimSpace(name+" "+string(fileFormat)), func(t *testing.T) { test(t, kind, fileFormat) })
		}
	}
}

// requestsPerRow is what the requests to a server allocate, spread over the suite's rows.
func requestsPerRow(l *testserver.Lake) float64 {
	if l.Config.Protocol == store.Disk {
		return 0
	}
	return 0.6
}

func readerIn(l *testserver.Lake, options format.ReadOptions) *files.Reader {
	return &files.Reader{Store: l.Config, Paths: []config.Phrase{{Text: l.Folder}}, ReadOptions: options}
}

func open(t *testing.T, l *testserver.Lake, options format.ReadOptions) connector.Source {
	t.Helper()
	return connectortest.OpenSource(t, readerIn(l, options))
}

func writerIn(l *testserver.Lake, fileFormat format.Type, text format.Text) *files.Writer {
	return &files.Writer{
		Store:        l.Config,
		Root:         l.Folder,
		Folder:       l.Folder,
		Name:         "part",
		Mode:         files.Truncate,
		WriteOptions: format.WriteOptions{FileFormat: fileFormat, Format: text, LineEnd: "\n", NamedHeader: true},
	}
}

// fill writes three files, of which some may have no rows.
func fill(t *testing.T, writer *files.Writer, columns []record.Column, rows int) {
	ctx, target := t.Context(), files.NewTarget(writer, connectortest.Key, connectortest.Quiet)
	states, err := target.StateStore(ctx)
	check(t, err)
	check(t, states.Claim(ctx))
	info, err := target.Open(ctx, connectortest.Key, columns)
	check(t, err)
	for split := range 3 {
		batch := record.NewBatch(len(columns))
		for id := split + 1; id <= rows; id += 3 {
			for i, text := range []string{fmt.Sprint(id), `a "b"`, "12.50", "2024-03-01 10:00:00"} {
				v, _, err := record.NewCast(record.Type{Kind: record.Text}, info.Columns[i], record.CastOptions{}).
					Apply(record.TextValue([]byte(text)))
				check(t, err)
				batch.Append(v)
			}
		}
		chunk, err := target.Begin(ctx, split)
		check(t, err)
		_, err = chunk.Write(ctx, batch.Rows(0, batch.Len()))
		check(t, err)
		check(t, chunk.Commit(ctx, nil))
	}
	check(t, target.Finish(ctx, connector.HookMarker{Store: states, Slot: -4}))
	check(t, target.Close())
}

func TestSourceConformance(t *testing.T) {
	var columns []record.Column
	var declared []format.Column
	for i, kind := range []record.Kind{record.Int, record.Text, record.Decimal, record.DateTime} {
		columns = append(columns, record.Column{Name: kind.String(), Type: record.Type{Kind: kind}})
		declared = append(declared, format.Column{Name: kind.String(), Index: i, Kind: kind})
	}
	eachPair(t, func(t *testing.T, kind testserver.LakeKind, fileFormat format.Type) {
		perRow := requestsPerRow(kind(t))
		if build, _ := debug.ReadBuildInfo(); fileFormat == format.JSONLines &&
			slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			perRow += 0.6 // the race detector drops a quarter of what json.Valid pools
		}
		connectortest.TestSource(t,
			connectortest.SourceSuite{AllocationsPerRow: perRow, Reader: func(t *testing.T, rows int) connector.Reader {
				l := kind(t)
				fill(t, writerIn(l, fileFormat, csv), columns, rows)
				return readerIn(l, format.ReadOptions{FileFormat: fileFormat, Format: csv, Header: true, Columns: declared})
			}})
	})
}

func storeOf(t *testing.T, l *testserver.Lake, writer *files.Writer) connectortest.Store {
	return connectortest.Store{Writer: writer, Contents: func() connector.Source {
		if !slices.ContainsFunc(l.Files(""), func(name string) bool { return name[0] != '.' }) {
			return nil
		}
		return open(t, l, format.ReadOptions{FileFormat: writer.FileFormat, Format: writer.Format, Header: true})
	}}
}

func isFlat(v record.Value) bool {
	return v.Kind != record.Array || !bytes.HasPrefix(v.B, []byte("{{"))
}

func testTarget(t *testing.T, kind testserver.LakeKind, fileFormat format.Type, text format.Text) {
	opener := func(plain bool) func(*testing.T) connectortest.Store {
		return func(t *testing.T) connectortest.Store {
			l := kind(t)
			writer := writerIn(l, fileFormat, text)
			writer.Plain = plain
			return storeOf(t, l, writer)
		}
	}
	suite := connectortest.TargetSuite{Open: opener(false), AllocationsPerRow: requestsPerRow(kind(t))}
	switch fileFormat {
	case format.Delimited:
		suite.OpenPicky = opener(true)
	case format.ORC: // which cannot hold the last second of 1969
		suite.Fits = func(v record.Value) bool { return isFlat(v) && (v.Kind != record.DateTime || v.N != -1) }
	case format.Parquet:
		suite.Fits = isFlat
	case format.JSONLines:
	}
	connectortest.TestTarget(t, suite)
}

func TestTargetConformance(t *testing.T) {
	eachPair(t, func(t *testing.T, kind testserver.LakeKind, fileFormat format.Type) {
		testTarget(t, kind, fileFormat, csv)
	})
}

func TestTextOfEveryStyle(t *testing.T) {
	charset := func(name string) record.Charset {
		found, err := record.LookUpCharset(name)
		check(t, err)
		return found
	}
	for name, text := range map[string]format.Text{
		"gzip, GB18030":          {Delimiter: "|", Quote: '"', Null: new(`\N`), Compression: codec.Gzip, Charset: charset("GB18030")},
		"bzip2, UTF-16":          {Delimiter: "\t", Quote: '\'', Null: new("null"), Compression: codec.Bzip2, Charset: charset("UTF-16")},
		"zstd, backslash escape": {Delimiter: "||", Quote: '"', Null: new("NULL"), Compression: codec.Zstd, Backslash: true},
	} {
		t.Run(name, func(t *testing.T) { testTarget(t, testserver.Disk, format.Delimited, text) })
	}
}
