package files_test

import (
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var csv = job.TextFormat{Delimiter: ",", Quote: '"', Null: new("")}

// eachPair runs a test for each store with each format.
func eachPair(t *testing.T, test func(*testing.T, testserver.LakeKind, job.FileFormat)) {
	kinds := map[string]testserver.LakeKind{"disk": testserver.Disk}
	maps.Copy(kinds, testserver.Lakes)
	for name, kind := range kinds {
		for _, format := range []job.FileFormat{job.Delimited, job.JSONLines, job.Parquet, job.ORC} {
			t.Run(strings.TrimSpace(name+" "+string(format)), func(t *testing.T) { test(t, kind, format) })
		}
	}
}

// requestsPerRow is what the requests to a server allocate, spread over the suite's rows.
func requestsPerRow(l *testserver.Lake) float64 {
	if l.Config.Protocol == job.Disk {
		return 0
	}
	return 0.6
}

func open(t *testing.T, l *testserver.Lake, reader job.FileReader) connector.Source {
	t.Helper()
	reader.Store, reader.Paths = l.Config, []job.Phrase{{Text: l.Folder}}
	source, err := files.OpenSource(t.Context(), &reader, connectortest.Quiet)
	check(t, err)
	return source
}

func writerIn(l *testserver.Lake, format job.FileFormat, text job.TextFormat) *job.FileWriter {
	return &job.FileWriter{
		Store:       l.Config,
		Root:        l.Folder,
		Folder:      l.Folder,
		Name:        "part",
		Mode:        job.Truncate,
		FileFormat:  format,
		Format:      text,
		LineEnd:     "\n",
		NamedHeader: true,
	}
}

// fill writes three files, of which some may have no rows.
func fill(t *testing.T, writer *job.FileWriter, columns []record.Column, rows int) {
	ctx, target := t.Context(), files.NewTarget(writer, connectortest.Key, connectortest.Quiet)
	states, err := target.StateStore(ctx)
	check(t, err)
	check(t, states.Claim(ctx))
	layout, err := target.Open(ctx, connectortest.Key, columns)
	check(t, err)
	for split := range 3 {
		batch := record.NewBatch(len(columns))
		for id := split + 1; id <= rows; id += 3 {
			for i, text := range []string{fmt.Sprint(id), `a "b"`, "12.50", "2024-03-01 10:00:00"} {
				v, _, err := record.NewCast(record.Type{Kind: record.Text}, layout.Columns[i], record.CastOptions{}).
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
	var declared []job.FileColumn
	for i, kind := range []record.Kind{record.Int, record.Text, record.Decimal, record.DateTime} {
		columns = append(columns, record.Column{Name: kind.String(), Type: record.Type{Kind: kind}})
		declared = append(declared, job.FileColumn{Name: kind.String(), Index: i, Kind: kind})
	}
	eachPair(t, func(t *testing.T, kind testserver.LakeKind, format job.FileFormat) {
		perRow := requestsPerRow(kind(t))
		if build, _ := debug.ReadBuildInfo(); format == job.JSONLines &&
			slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			perRow += 0.6 // the race detector drops a quarter of what json.Valid pools
		}
		connectortest.TestSource(t,
			connectortest.SourceSuite{AllocationsPerRow: perRow, Open: func(t *testing.T, rows int) connector.Source {
				l := kind(t)
				fill(t, writerIn(l, format, csv), columns, rows)
				return open(t, l, job.FileReader{FileFormat: format, Format: csv, Header: true, Columns: declared})
			}})
	})
}

func storeOf(t *testing.T, l *testserver.Lake, writer *job.FileWriter) connectortest.Store {
	target := func() connector.Target { return files.NewTarget(writer, connectortest.Key, connectortest.Quiet) }
	return connectortest.Store{Target: target(), Rival: target, Contents: func() connector.Source {
		if !slices.ContainsFunc(l.Files(""), func(name string) bool { return name[0] != '.' }) {
			return nil
		}
		return open(t, l, job.FileReader{FileFormat: writer.FileFormat, Format: writer.Format, Header: true})
	}}
}

func testTarget(t *testing.T, kind testserver.LakeKind, format job.FileFormat, text job.TextFormat) {
	opener := func(plain bool) func(*testing.T) connectortest.Store {
		return func(t *testing.T) connectortest.Store {
			l := kind(t)
			writer := writerIn(l, format, text)
			writer.Plain = plain
			return storeOf(t, l, writer)
		}
	}
	suite := connectortest.TargetSuite{Open: opener(false), AllocationsPerRow: requestsPerRow(kind(t))}
	switch format {
	case job.Delimited:
		suite.OpenPicky = opener(true)
	case job.ORC: // which cannot hold the last second of 1969
		suite.Fits = func(v record.Value) bool { return v.Kind != record.DateTime || v.N != -1 }
	case job.JSONLines, job.Parquet:
	}
	connectortest.TestTarget(t, suite)
}

func TestTargetConformance(t *testing.T) {
	eachPair(t, func(t *testing.T, kind testserver.LakeKind, format job.FileFormat) { testTarget(t, kind, format, csv) })
}

func TestTextOfEveryStyle(t *testing.T) {
	charset := func(name string) job.Charset {
		found, err := job.LookUpCharset(name)
		check(t, err)
		return found
	}
	for name, text := range map[string]job.TextFormat{
		"gzip, GB18030":          {Delimiter: "|", Quote: '"', Null: new(`\N`), Compression: job.Gzip, Charset: charset("GB18030")},
		"bzip2, UTF-16":          {Delimiter: "\t", Quote: '\'', Null: new("null"), Compression: job.Bzip2, Charset: charset("UTF-16")},
		"zstd, backslash escape": {Delimiter: "||", Quote: '"', Null: new("NULL"), Compression: job.Zstd, Backslash: true},
	} {
		t.Run(name, func(t *testing.T) { testTarget(t, testserver.Disk, job.Delimited, text) })
	}
}
