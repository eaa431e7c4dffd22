package hive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A catalog is one table's [files.Catalog].
type catalog struct {
	db    database
	table *table
	store store.Config
}

var _ files.Catalog = (*catalog)(nil)

func (c *catalog) CheckValue(v record.Value) error {
	_, bySQL := c.db.(*server)
	switch {
	case v.Kind == record.Null && bySQL:
		return errors.New("a partition for NULL or for empty text cannot be added through a HiveServer2")
	case bytes.HasSuffix(v.B, []byte(" ")):
		return errors.New("the value ends in a space, which the metastore's database would ignore in a partition's name")
	}
	return nil
}

func (c *catalog) Partitions(ctx context.Context) ([]string, error) {
	if len(c.table.keys) == 0 {
		return []string{""}, nil
	}
	return c.db.partitionNames(ctx, c.table)
}

func (c *catalog) storages(ctx context.Context, names []string) (map[string]storage, error) {
	if len(c.table.keys) == 0 {
		return map[string]storage{"": c.table.storage}, nil
	}
	return c.db.partitions(ctx, c.table, names)
}

func (c *catalog) Folders(ctx context.Context, names []string) (map[string]string, error) {
	storages, err := c.storages(ctx, names)
	if err != nil {
		return nil, err
	}
	own, _ := c.table.layoutOf(&c.table.storage) // checkReadable has passed it
	folders := map[string]string{}
	for name, s := range storages {
		if l, err := c.table.layoutOf(&s); err != nil || l != own {
			return nil, fmt.Errorf("the partition %s of %s has another format or delimiter than its table, which is not supported", name, c.table.name)
		}
		where, folder, err := parseLocation(s.location, &c.store)
		if err != nil || where.String() != c.store.String() {
			return nil, fmt.Errorf("the partition %s of %s is at %s, in another store than its table, which is not supported",
				name, c.table.name, s.location)
		}
		folders[name] = folder
	}
	return folders, nil
}

// CheckChange finds what ALTER TABLE leaves without CASCADE, and what has happened to the table during the run.
func (c *catalog) CheckChange(ctx context.Context, names []string) error {
	now, err := c.db.describe(ctx, c.table.name)
	if err != nil {
		return fmt.Errorf("the table %s: %w", c.table.name, err)
	}
	if now.location != c.table.location || now.classes != c.table.classes || !slices.Equal(now.keys, c.table.keys) ||
		!slices.Equal(now.columns, c.table.columns) {
		return fmt.Errorf("the table %s has been altered since the run began; run the same command again", c.table.name)
	}
	storages, err := c.storages(ctx, names)
	for name, s := range storages {
		if !slices.Equal(s.columns, c.table.columns) || s.bucketed {
			return fmt.Errorf("the partition %s of %s has other columns or buckets than its table, so Hive would not show what is written there; "+
				"bring it into line with ALTER TABLE … PARTITION, and run the same command again", name, c.table.name)
		}
	}
	return err
}

func (c *catalog) ForgetCounts(ctx context.Context, names []string) error {
	unknown := make([]files.Partition, len(names))
	for i, name := range names {
		unknown[i] = files.Partition{Name: name, Rows: -1}
	}
	return c.db.setCounts(ctx, c.table, unknown)
}

func (c *catalog) Register(ctx context.Context, partitions []files.Partition) error {
	if len(c.table.keys) > 0 {
		if err := c.db.addPartitions(ctx, c.table, partitions); err != nil {
			return err
		}
	}
	return c.db.setCounts(ctx, c.table, partitions)
}
