package files

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// CheckSource implements [connector.Stager].
func (t *Target) CheckSource(ctx context.Context, from connector.Source) error {
	source, ok := from.(*Source)
	if !ok {
		return t.checkWhere(ctx, from)
	}
	doomed, err := t.oldFiles(ctx)
	if t.config.Mode == Overwrite || t.config.isTable() {
		doomed = []store.Entry{{Name: t.config.Name}}
	}
	verb := "replace"
	if t.config.Mode == Append {
		verb = "add to"
	}
	for _, entry := range doomed {
		name := path.Join(t.config.Folder, entry.Name)
		if slices.ContainsFunc(source.files, func(file found) bool { return t.covers(ctx, name, file) }) {
			return config.Place{}.Errorf("the writer would %s %s, which the reader reads", verb, t.store.URL(name))
		}
	}
	return err
}

// covers reports whether a path of the target's is a file, or a folder above it.
func (t *Target) covers(ctx context.Context, name string, file found) bool {
	if onDisk(t.store) && onDisk(file.Store) {
		resolved, _ := filepath.EvalSymlinks(file.Path)
		resolved, _ = filepath.Abs(resolved)
		return isWithin(file.Path, name) || isWithin(resolved, name)
	}
	return strings.HasPrefix(file.String()+"/", t.store.URL(name)+"/") ||
		!onDisk(t.store) && !onDisk(file.Store) && t.holdsTwin(ctx, name, file)
}

func isWithin(file, name string) bool {
	outer, err := os.Stat(name)
	for at := file; err == nil && at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, outer) {
			return true
		}
	}
	return false
}

// holdsTwin finds a file under another spelling of its server or its home folder, by its path's end, its size and its time.
func (t *Target) holdsTwin(ctx context.Context, name string, file found) bool {
	endsIn := func(a, b string) bool { return strings.HasSuffix(path.Clean("/"+a), path.Clean("/"+b)) }
	for at := file.Path; at != path.Dir(at); at = path.Dir(at) {
		if endsIn(at, name) || endsIn(name, at) {
			twin, err := t.store.Stat(ctx, name+file.Path[len(at):])
			if own, ownErr := file.Store.Stat(ctx, file.Path); err == nil && ownErr == nil && twin.Size == own.Size &&
				twin.Modified.Equal(own.Modified) {
				return true
			}
		}
	}
	return false
}
