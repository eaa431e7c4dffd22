package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// maxFolderDepth also ends a loop of links.
const maxFolderDepth = 32

// A found file is one of a source's.
type found struct {
	store.File
	entry store.Entry
	// below is its path after what the job spells out.
	below string
}

// A finder lists the files that a reader's paths stand for, each once and in order.
type finder struct {
	store  store.Store
	config *Reader
	log    *slog.Logger
	files  []found
	seen   map[string]bool
	// matched counts the files of one path, with those that an earlier one had.
	matched int
	warned  bool
}

func findFiles(ctx context.Context, s store.Store, config *Reader, log *slog.Logger) ([]found, error) {
	f := &finder{store: s, config: config, log: log, seen: map[string]bool{}}
	for _, pattern := range config.Paths {
		name := path.Clean(filepath.ToSlash(pattern.Text))
		entry, err := s.Stat(ctx, name)
		switch wild := strings.IndexAny(name, "*?"); {
		case err == nil:
			err = f.collect(ctx, name, "", entry)
		case wild >= 0 && (onDisk(s) || errors.Is(err, fs.ErrNotExist)):
			folder, _ := path.Split(name[:wild])
			err = f.expand(ctx, path.Clean(folder), "", strings.Split(name[len(folder):], "/"))
		case errors.Is(err, fs.ErrNotExist):
			err = fmt.Errorf("no such file or folder: %s", s.URL(name))
		}
		if err == nil && f.matched == 0 && entry.Folder {
			err = fmt.Errorf("the folder %s has no file to read", s.URL(name))
		} else if err == nil && f.matched == 0 {
			err = fmt.Errorf("no file matches %s", s.URL(name))
		}
		f.matched = 0
		if err != nil {
			return nil, err
		}
	}
	return f.files, nil
}

// Only * and ? are wildcards; brackets are common in the names of folders.
var literals = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

// expand looks in a folder for what matches the first of some patterns.
func (f *finder) expand(ctx context.Context, base, below string, patterns []string) error {
	entries, err := f.list(ctx, path.Join(base, below))
	for i := 0; i < len(entries) && err == nil; i++ {
		entry := entries[i]
		if matches, _ := path.Match(literals.Replace(patterns[0]), entry.Name); !matches ||
			entry.Name[0] != patterns[0][0] && f.hides(path.Join(base, below), entry) {
			continue
		}
		name := path.Join(below, entry.Name)
		entry, err = f.follow(ctx, path.Join(base, name), entry)
		switch {
		case err != nil:
		case len(patterns) == 1:
			err = f.collect(ctx, base, name, entry)
		case entry.Folder:
			err = f.expand(ctx, base, name, patterns[1:])
		}
	}
	if below == "" && entries == nil {
		return store.Gone(err) // so that nothing matches
	}
	return err
}

func (f *finder) list(ctx context.Context, folder string) ([]store.Entry, error) {
	entries, err := f.store.List(ctx, folder)
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(entries, func(e store.Entry) bool { return strings.HasPrefix(e.Name, stagingPrefix) }), err
}

func (f *finder) follow(ctx context.Context, name string, entry store.Entry) (store.Entry, error) {
	if entry.Link {
		return f.store.Stat(ctx, name)
	}
	return entry, nil
}

// isHidden is true of checksums, editors' copies and files that are still being written. In a lake, an underscore hides too.
func isHidden(name string, inLake bool) bool {
	return strings.HasPrefix(name, ".") || inLake && strings.HasPrefix(name, "_")
}

func inLake(s *store.Config, format format.Type) bool {
	return s.Protocol == store.HDFS || s.Protocol == store.S3 || format.Columnar()
}

func (f *finder) hides(folder string, entry store.Entry) bool {
	marker := entry.Name == "_SUCCESS" || strings.HasPrefix(entry.Name, ".") && strings.HasSuffix(entry.Name, ".crc")
	hidden := marker || isHidden(entry.Name, inLake(&f.config.Store, f.config.FileFormat)) &&
		(!entry.Folder || !strings.Contains(entry.Name, "="))
	if hidden && !marker && !f.warned {
		f.warned = true
		f.log.Warn(fmt.Sprintf("hidden files such as %s are not read, unless a path names them",
			f.store.URL(path.Join(folder, entry.Name))))
	}
	return hidden
}

func (f *finder) collect(ctx context.Context, base, below string, entry store.Entry) error {
	name := path.Join(base, below)
	switch {
	case entry.Irregular:
		return fmt.Errorf("%s is not a regular file, and waybill must be able to read a source twice", f.store.URL(name))
	case !entry.Folder:
		f.add(found{store.File{Store: f.store, Path: name, Size: entry.Size}, entry, below})
		return nil
	case strings.Count(below, "/") >= maxFolderDepth:
		return fmt.Errorf("%s: folders nest deeper than the limit of %d", f.store.URL(name), maxFolderDepth)
	}
	entries, err := f.list(ctx, name)
	for i := 0; i < len(entries) && err == nil; i++ {
		if f.hides(name, entries[i]) {
			continue
		}
		entry, err = f.follow(ctx, path.Join(name, entries[i].Name), entries[i])
		if err == nil {
			err = f.collect(ctx, base, path.Join(below, entries[i].Name), entry)
		}
	}
	return err
}

func (f *finder) add(file found) {
	if byName, byPath := f.config.NameFilter, f.config.PathFilter; byName != nil && !byName.MatchString(path.Base(file.Path)) ||
		byPath != nil && file.below != "" && !byPath.MatchString(strings.TrimPrefix(file.Path, "/")) {
		return
	}
	key := file.Path
	if onDisk(f.store) {
		key, _ = filepath.Abs(key) // it fails only if the working folder is gone
	}
	f.matched++
	if !f.seen[key] {
		f.seen[key], f.files = true, append(f.files, file)
	}
}
