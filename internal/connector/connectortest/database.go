package connectortest

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// A DatabaseSuite describes an SQL engine to test.
type DatabaseSuite struct {
	Dialect sqldb.Dialect
	Engine  testserver.Engine
	// Parameters are added to the URL.
	Parameters        []string
	AllocationsPerRow float64
}

// Quiet is a log for tests.
var Quiet = slog.New(slog.DiscardHandler)

// TestDatabase runs [TestSource] and [TestTarget] on a real server.
func TestDatabase(t *testing.T, suite DatabaseSuite) {
	t.Helper()
	t.Run("source", func(t *testing.T) {
		TestSource(t, SourceSuite{
			AllocationsPerRow: suite.AllocationsPerRow,
			Open: func(t *testing.T, rows int) connector.Source {
				t.Helper()
				db := suite.Engine(t)
				db.Exec("CREATE TABLE t (id integer PRIMARY KEY, v text, amount decimal(9,2), day date)",
					"INSERT INTO t SELECT n, 'text', 12.5, '2024-03-01' FROM "+db.Numbers(rows))
				return suite.Source(t, db, &job.DatabaseReader{})
			},
		})
	})
	t.Run("target", func(t *testing.T) {
		TestTarget(t, TargetSuite{
			Open: func(t *testing.T) Store {
				t.Helper()
				return suite.store(t, suite.Engine(t))
			},
			OpenPicky: func(t *testing.T) Store {
				t.Helper()
				return suite.store(t, suite.Engine(t).Exec("CREATE TABLE t (id integer, v text, CHECK (v <> '"+Refused+"'))"))
			},
		})
	})
}

// Source opens the table t with a reader's settings, or returns nil if there is none.
func (suite DatabaseSuite) Source(t *testing.T, db *testserver.DB, reader *job.DatabaseReader) connector.Source {
	t.Helper()
	reader.Connections, reader.SplitFactor = db.Connection("t", suite.Parameters...), job.DefaultSplitFactor
	sources, err := sqldb.OpenSources(t.Context(), sqldb.Dialects{db.Engine: suite.Dialect}, reader,
		func(job.Server, string) sqldb.Overlap { return sqldb.Apart }, Quiet)
	if errors.Is(err, connector.ErrNoTable) {
		return nil
	}
	check(t, err)
	return sources[0]
}

func (suite DatabaseSuite) store(t *testing.T, db *testserver.DB) Store {
	t.Helper()
	writer := &job.DatabaseWriter{Connections: db.Connection("t", suite.Parameters...), Mode: job.Insert, Adapt: true}
	open := func() connector.Target {
		targets, err := sqldb.OpenTargets(t.Context(), sqldb.Dialects{db.Engine: suite.Dialect}, writer, Key, Quiet)
		check(t, err)
		return targets[0]
	}
	return Store{Target: open(), Rival: open, Contents: func() connector.Source {
		return suite.Source(t, db, &job.DatabaseReader{})
	}}
}
