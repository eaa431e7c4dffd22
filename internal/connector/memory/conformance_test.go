package memory_test

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestDeclarations(t *testing.T) {
	connectortest.TestDeclarations(t, memory.Connector(new(memory.Database)))
}

func TestSource(t *testing.T) {
	connectortest.TestSource(t, connectortest.SourceSuite{Reader: func(t *testing.T, count int) connector.Reader {
		t.Helper()
		rows := make([]memory.Row, count)
		for i := range rows {
			rows[i] = memory.Row{record.IntValue(int64(i + 1))}
		}
		db := new(memory.Database)
		db.Put("t", []record.Column{{Name: "id", Type: record.Type{Kind: record.Int}}}, rows)
		return connectortest.ParseReader(t, memory.Connector(db).Plugins[0], `{"table": "t"}`)
	}})
}

func TestTarget(t *testing.T) {
	connectortest.TestTarget(t, connectortest.TargetSuite{Open: func(t *testing.T) connectortest.Store {
		t.Helper()
		plugin := memory.Connector(new(memory.Database)).Plugins[0]
		return connectortest.Store{
			Writer:   connectortest.ParseWriter(t, plugin, `{"table": "t"}`),
			Emptying: connectortest.ParseWriter(t, plugin, `{"table": "t", "truncate": true}`),
			Contents: func() connector.Source {
				reader := connectortest.ParseReader(t, plugin, `{"table": "t"}`)
				sources, err := reader.Open(t.Context(), connector.SourceOptions{Log: connectortest.Quiet})
				if err != nil { // there is no such table
					return nil
				}
				return sources[0]
			},
		}
	}})
}
