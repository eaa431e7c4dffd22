package hive_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/hive"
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

func TestDeclarations(t *testing.T) { connectortest.TestDeclarations(t, hive.Connector) }

func locate(t *testing.T, w *testserver.Warehouse) connector.Location {
	t.Helper()
	location, _, err := hive.Connector.Locate(strings.Replace(w.URL(), testserver.Zone, "UTC", 1), new(secret.Scrubber))
	check(t, err)
	return location
}

func tableReader(t *testing.T, w *testserver.Warehouse) connector.Reader {
	t.Helper()
	reader, err := locate(t, w).Reader(&connector.Copy{Table: "t"})
	check(t, err)
	return reader
}

// numbered returns a database whose table t has the ids from 1 to rows, in two partitions.
func numbered(t *testing.T, rows int) *testserver.Warehouse {
	t.Helper()
	w := testserver.Hive(t)
	var lines [2][]byte
	for id := 1; id <= rows; id++ {
		lines[id%2] = fmt.Appendln(lines[id%2], id)
	}
	w.Lake.Write("t/odd=0/a", string(lines[0]))
	w.Lake.Write("t/odd=1/a", string(lines[1]))
	w.Exec("CREATE TABLE "+w.Table("t")+" (id bigint) PARTITIONED BY (odd int)", "ALTER TABLE "+w.Table("t")+" ADD PARTITION (odd=0) PARTITION (odd=1)")
	return w
}

func TestTableSource(t *testing.T) {
	connectortest.TestSource(t, connectortest.SourceSuite{AllocationsPerRow: 0.6, Reader: func(t *testing.T, rows int) connector.Reader {
		t.Helper()
		return tableReader(t, numbered(t, rows))
	}})
}

func TestQuerySource(t *testing.T) {
	connectortest.TestSource(t, connectortest.SourceSuite{AllocationsPerRow: 0.6, Reader: func(t *testing.T, rows int) connector.Reader {
		t.Helper()
		return connectortest.ParseReader(t, hive.Connector.Plugins[0], fmt.Sprintf(`{"jdbcUrl": %q, "table": "t"}`, numbered(t, rows).JDBC()))
	}})
}

func TestTarget(t *testing.T) {
	connectortest.TestTarget(t, connectortest.TargetSuite{
		AllocationsPerRow: 0.6,
		Fits: func(v record.Value) bool {
			return (v.Kind != record.Date || v.N >= record.Days(1582, time.October, 15)) && (v.Kind != record.DateTime || v.N != -1) &&
				(v.Kind != record.Array || !bytes.HasPrefix(v.B, []byte("{{")))
		},
		Open: func(t *testing.T) connectortest.Store {
			t.Helper()
			w := testserver.Hive(t)
			writer, err := locate(t, w).Writer(&connector.Copy{Mode: connector.Replace}, "t", nil)
			check(t, err)
			return connectortest.Store{Writer: writer, Contents: func() connector.Source {
				if len(w.Rows("SHOW TABLES IN "+w.Name)) == 0 {
					return nil
				}
				return connectortest.OpenSource(t, tableReader(t, w))
			}}
		},
	})
}
