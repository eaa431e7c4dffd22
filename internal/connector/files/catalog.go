package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Catalog knows a table's partitions, as Hive's metastore does. It knows each by a name such as day=1/hour=2.
// A table that is not partitioned has one, whose name is "". Each method is safe to repeat.
type Catalog interface {
	// CheckValue says why it cannot have a partition with a value, or returns nil. It asks no server.
	CheckValue(v record.Value) error
	// Partitions returns the names of all.
	Partitions(ctx context.Context) ([]string, error)
	// Folders returns the folder of those of some partitions that it has. It fails if one is in another store or format.
	Folders(ctx context.Context, names []string) (map[string]string, error)
	// CheckChange fails if it would not show the rows of files that are added to some partitions.
	CheckChange(ctx context.Context, names []string) error
	// ForgetCounts keeps queries from being answered by what is recorded of some partitions, whose files are about to change.
	ForgetCounts(ctx context.Context, names []string) error
	// Register adds those of some partitions that it lacks, in their usual folders, and corrects what it records of the others.
	Register(ctx context.Context, partitions []Partition) error
}

// A Partition is one that a run has files for.
type Partition struct {
	Name string `json:"name"`
	// Rows is how many it then has, or -1 if that is not known.
	Rows int64 `json:"rows"`
}

// A folderCatalog is that of a table which is nothing but its folders.
type folderCatalog struct {
	store  store.Store
	folder string
	keys   []string
}

func (c folderCatalog) Partitions(ctx context.Context) ([]string, error) {
	names := []string{""}
	for _, key := range c.keys {
		var inner []string
		for _, name := range names {
			found, err := c.foldersIn(ctx, name, key)
			if err != nil {
				return nil, err
			}
			inner = append(inner, found...)
		}
		names = inner
	}
	return names, nil
}

func (c folderCatalog) foldersIn(ctx context.Context, outer, key string) (names []string, _ error) {
	entries, err := listShown(ctx, c.store, path.Join(c.folder, outer))
	for _, entry := range entries {
		if name, is := keyOf(entry); !is || !strings.EqualFold(name, key) {
			return nil, config.Place{}.Errorf("the table is partitioned by %s, but it has %s, which is not a folder such as %s=1",
				strings.Join(c.keys, " and "), c.store.URL(path.Join(c.folder, outer, entry.Name)), key)
		}
		names = append(names, path.Join(outer, entry.Name))
	}
	return names, err
}

// keyOf returns the column that a folder such as day=1 has a value of.
func keyOf(entry store.Entry) (key string, is bool) {
	key, _, is = strings.Cut(entry.Name, "=")
	return config.Unescape(key), is && key != "" && (entry.Folder || entry.Link)
}

// listShown returns in order what a folder of a table has that is not hidden. A missing one has nothing.
func listShown(ctx context.Context, s store.Store, folder string) ([]store.Entry, error) {
	entries, err := listSorted(ctx, s, folder)
	if err != nil {
		return nil, store.Gone(err)
	}
	return slices.DeleteFunc(entries, func(entry store.Entry) bool { return hidesEntry(entry, true) }), nil
}

func (c folderCatalog) Folders(_ context.Context, names []string) (map[string]string, error) {
	folders := map[string]string{}
	for _, name := range names {
		folders[name] = path.Join(c.folder, name)
	}
	return folders, nil
}

func (folderCatalog) CheckValue(record.Value) error                { return nil }
func (folderCatalog) CheckChange(context.Context, []string) error  { return nil }
func (folderCatalog) ForgetCounts(context.Context, []string) error { return nil }
func (folderCatalog) Register(context.Context, []Partition) error  { return nil }

// places are the folders of some partitions.
type places struct {
	root string
	// known has those that the catalog has.
	known map[string]string
}

func placesOf(ctx context.Context, catalog Catalog, root string, names []string) (places, error) {
	for _, name := range names {
		for folder := range strings.SplitSeq(name, "/") {
			if name != "" && !strings.Contains(folder, "=") {
				return places{}, fmt.Errorf("%q is not the name of a partition", name)
			}
		}
	}
	known, err := catalog.Folders(ctx, names)
	return places{root, known}, err
}

func (p places) folder(partition string) string {
	if folder, ok := p.known[partition]; ok {
		return folder
	}
	return path.Join(p.root, partition)
}

func (p places) file(partition, name string) string {
	return path.Join(p.folder(partition), path.Base(name))
}
