package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A managedError refuses a folder whose files are not its table's rows, as a log decides which of them count.
type managedError struct{ folder, kind, advice string }

func (e *managedError) Error() string {
	return fmt.Sprintf("%s is the folder of %s, whose files alone do not tell its rows; %s", e.folder, e.kind, e.advice)
}

var (
	numberedFolder = regexp.MustCompile(`^(base|(delete_)?delta_\d{7,})_\d{7,}(_\w+)?$`)
	datedFolder    = regexp.MustCompile(`_(19|20)\d\d[01]\d[0-3]\d`)
)

// isTransactionFolder is true of a name such as delta_0000001_0000001, but not of base_20240301.
func isTransactionFolder(name string) bool {
	return numberedFolder.MatchString(name) && !datedFolder.MatchString(name)
}

// refuseManaged fails with a [*managedError] if some entries show their folder to be such a one.
func refuseManaged(ctx context.Context, s store.Store, folder string, entries []store.Entry) error {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Folder && e.Name == name })
	}
	refusal := &managedError{folder: s.URL(folder), advice: "use a plain table that its own engine has exported, or will import"}
	switch {
	case has("_delta_log"):
		refusal.kind = "a Delta table"
	case has("_spark_metadata"):
		refusal.kind = "a stream of Spark's"
	case has(".hoodie"):
		refusal.kind = "a Hudi table"
	case has("snapshot") && has("manifest") && has("schema"):
		refusal.kind = "a Paimon table"
	case has("metadata") && hasIcebergMetadata(ctx, s, path.Join(folder, "metadata")):
		refusal.kind = "an Iceberg table"
	case slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Folder && isTransactionFolder(e.Name) }):
		refusal.kind, refusal.advice = "a transactional (ACID) table of Hive's", "hivereader can read it"
	default:
		return nil
	}
	return refusal
}

func hasIcebergMetadata(ctx context.Context, s store.Store, folder string) bool {
	entries, _ := s.List(ctx, folder) // if it cannot be listed, reading it fails too
	return slices.ContainsFunc(entries, func(e store.Entry) bool { return strings.Contains(e.Name, ".metadata.json") })
}

// refuseWithinManaged also looks above a folder that may be only a part of a table. The account need not be able to.
func refuseWithinManaged(ctx context.Context, s store.Store, folder string) error {
	if onDisk(s) {
		folder = filepath.ToSlash(connector.AbsolutePath(folder))
	}
	for {
		name := path.Base(folder)
		if !strings.Contains(name, "=") && name != "data" && !isTransactionFolder(name) {
			return nil
		}
		folder = path.Dir(folder)
		_, err := listSorted(ctx, s, folder)
		if _, managed := errors.AsType[*managedError](err); managed {
			return err
		}
	}
}
