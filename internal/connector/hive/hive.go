// Package hive is the connector of Hive's tables.
//
// Hive only says where a table's files are, and how they are laid out. Package files reads and writes those.
// A copy asks the metastore, and hivewriter asks a HiveServer2, as the peers do. hivereader runs a query there.
package hive

import (
	"context"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/files"
)

// Connector has the peers' two plugins, and the URL of a metastore.
var Connector = connector.Connector{
	Plugins: []connector.Plugin{{
		Names:       []string{"hive"},
		ReaderKeys:  slices.Concat(loginKeys, readerKeys, files.HDFSKeys),
		WriterKeys:  slices.Concat(loginKeys, writerKeys, files.HDFSKeys),
		ParseReader: parseReader,
		ParseWriter: parseWriter,
	}},
	URLs:   []string{"hive://"},
	Locate: locate,
}

// A database is one of Hive's, as its metastore or a HiveServer2 shows it. It can still be used after Close.
type database interface {
	// folder returns the URL of the one in which its tables are made.
	folder(ctx context.Context) (string, error)
	// describe fails with [connector.ErrNoTable] if there is no such table.
	describe(ctx context.Context, name string) (*table, error)
	// create does nothing if the table exists.
	create(ctx context.Context, t *table) error
	partitionNames(ctx context.Context, t *table) ([]string, error)
	// partitions returns those of some partitions that exist, by their names.
	partitions(ctx context.Context, t *table, names []string) (map[string]storage, error)
	// addPartitions passes over those that exist.
	addPartitions(ctx context.Context, t *table, partitions []files.Partition) error
	// setCounts has Hive take the rows of some partitions for an estimate, and forget what else it has counted there.
	setCounts(ctx context.Context, t *table, partitions []files.Partition) error
	Close() error
}
