package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/orc"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestWhatEnginesKeepBesideTheirDataIsNotRead(t *testing.T) {
	l := testserver.Disk(t)
	for _, name := range []string{
		"part-0", "_2024.csv", "_key=1/part-0", "base_20240301/a", // the data
		"_tmp.part-0.csv", "_key=1/_2.csv",
		"_temporary/0/part-1.csv", "_metadata", "_committed_1", "_started_1", ".part-0.crc", "part-2._COPYING_", "a_$folder$", ".hive-staging=1/part-3",
	} {
		l.Write(name, name+"\n")
	}
	got := fmt.Sprint(connectortest.ReadAll(t, open(t, l, format.ReadOptions{Format: csv}), 1))
	if want := "[[_2024.csv] [_key=1/part-0] [base_20240301/a] [part-0]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATableThatALogKeepsIsRefusedByName(t *testing.T) {
	for sign, name := range map[string]string{
		"_delta_log/00000000000000000000.json":    "Delta",
		".hoodie/hoodie.properties":               "Hudi",
		"metadata/v1.metadata.json":               "Iceberg",
		"snapshot/a manifest/a schema/a":          "Paimon",
		"delta_0000001_0000001_0000/bucket_00000": "transactional",
		"_spark_metadata/0":                       "Spark",
		"base_10000005/000000_0":                  "transactional",
	} {
		l := testserver.Disk(t)
		for _, file := range append(strings.Fields(sign), "day=1/a.csv", "data/a.csv") {
			l.Write(file, "1\n")
		}
		for _, below := range []string{"", "day=1", "day=1/*.csv", "*/*.csv", "data"} {
			reader := readerIn(l, format.ReadOptions{Format: csv})
			reader.Paths[0].Text = l.Path(below)
			if _, err := reader.Open(t.Context(), connector.SourceOptions{Log: connectortest.Quiet}); !strings.Contains(fmt.Sprint(err), name) {
				t.Errorf("reading %q of a folder with %s: %v", below, sign, err)
			}
		}
		target := files.NewTarget(writerIn(l, format.Delimited, csv), connectortest.Key, connectortest.Quiet)
		if _, err := target.Check(t.Context(), nil); !strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("writing to a folder with %s: %v", sign, err)
		}
	}
}

func TestAFileOfATransactionalTableIsRefusedByName(t *testing.T) {
	l := testserver.Disk(t)
	var fields []format.Field
	for name := range strings.FieldsSeq("operation originalTransaction bucket rowId currentTransaction row") {
		fields = append(fields, format.Field{Name: name})
	}
	writer, err := orc.Format.Write(new(format.WriteOptions), fields)
	check(t, err)
	var file strings.Builder
	check(t, writer.Start(&file).Close())
	l.Write("bucket_00000", file.String())
	_, err = readerIn(l, format.ReadOptions{FileFormat: format.ORC}).Open(t.Context(), connector.SourceOptions{Log: connectortest.Quiet})
	if !strings.Contains(fmt.Sprint(err), "transactional") {
		t.Error(err)
	}
}
