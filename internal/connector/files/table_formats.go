package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A managedError refuses a folder whose files are not its table's rows, as a log decides which of them count.
type managedError struct{ folder, kind, advice string }

func (e *managedError) Error() string {
	return fmt.Sprintf("%s is the folder of %s, whose files alone do not tell its rows; %s", e.folder, e.kind, e.advice)
}

var transactionFolder = regexp.MustCompile(`^(base_0\d{6}|(delete_)?delta_0\d{6}_\d{7})(_\w+)?$`)

// refuseManaged fails with a [*managedError] if some entries show their folder to be such a one.
func refuseManaged(ctx context.Context, s store.Store, folder string, entries []store.Entry) error {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Folder && e.Name == name })
	}
	refusal := &managedError{folder: s.URL(folder), advice: "use a plain table that its own engine has exported, or will import"}
	switch {
	case has("_delta_log"):
		refusal.kind = "a Delta table"
	case has(".hoodie"):
		refusal.kind = "a Hudi table"
	case has("snapshot") && has("manifest") && has("schema"):
		refusal.kind = "a Paimon table"
	case has("metadata") && hasIcebergMetadata(ctx, s, path.Join(folder, "metadata")):
		refusal.kind = "an Iceberg table"
	case slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Folder && transactionFolder.MatchString(e.Name) }):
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
	for {
		name := path.Base(folder)
		if !strings.Contains(name, "=") && name != "data" && !transactionFolder.MatchString(name) {
			return nil
		}
		folder = path.Dir(folder)
		_, err := listSorted(ctx, s, folder)
		if _, managed := errors.AsType[*managedError](err); managed {
			return err
		}
	}
}
