package files

import (
	"cmp"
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
	// partition is set for a file of a table.
	partition string
}

// A finder lists the files that a reader's paths stand for, each once and in order.
type finder struct {
	store  store.Store
	config *Reader
	log    *slog.Logger
	files  []found
	seen   map[string]bool
	// matched counts the files of one path, with those that an earlier one had. filtered counts those that a filter left out.
	matched, filtered int
	// folders counts those that one path stands for as a whole.
	folders int
	// inLake is set if an underscore hides any name.
	inLake, warned bool
}

func findFiles(ctx context.Context, s store.Store, config *Reader, log *slog.Logger) ([]found, error) {
	protocol := config.Store.Protocol
	f := &finder{store: s, config: config, log: log, seen: map[string]bool{}}
	f.inLake = protocol == store.HDFS || protocol == store.S3 || config.FileFormat.Columnar()
	for _, pattern := range config.Paths {
		name := path.Clean(filepath.ToSlash(pattern.Text))
		f.matched, f.filtered, f.folders = 0, 0, 0
		switch err := f.find(ctx, name); {
		case err != nil:
			return nil, err
		case f.matched > 0:
		case f.filtered > 0 || f.folders == 0:
			return nil, fmt.Errorf("no file matches %s", s.URL(name))
		default:
			log.Warn(fmt.Sprintf("%s has no file to read, and so no rows", s.URL(name)))
		}
	}
	return f.files, nil
}

// filesBelow returns those of a table's folder, which may be missing.
func filesBelow(ctx context.Context, s store.Store, folder string) ([]found, error) {
	f := &finder{store: s, config: new(Reader), seen: map[string]bool{}, inLake: true, warned: true}
	entries, err := listSorted(ctx, s, folder)
	if err != nil {
		return nil, store.Gone(err)
	}
	err = f.collectEach(ctx, folder, "", entries)
	return f.files, err
}

func (f *finder) find(ctx context.Context, name string) error {
	entry, err := f.store.Stat(ctx, name)
	switch wild := strings.IndexAny(name, "*?"); {
	case err == nil && entry.Folder:
		return cmp.Or(refuseWithinManaged(ctx, f.store, name), f.collect(ctx, name, "", entry))
	case err == nil:
		return f.collect(ctx, name, "", entry)
	case wild >= 0 && (onDisk(f.store) || errors.Is(err, fs.ErrNotExist)):
		folder, _ := path.Split(name[:wild])
		patterns := strings.Split(name[len(folder):], "/")
		return cmp.Or(refuseWithinManaged(ctx, f.store, path.Clean(folder)), f.expand(ctx, path.Clean(folder), "", patterns))
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("no such file or folder: %s", f.store.URL(name))
	}
	return err
}

// Only * and ? are wildcards; brackets are common in the names of folders.
var literals = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

// expand looks in a folder for what matches the first of some patterns.
func (f *finder) expand(ctx context.Context, base, below string, patterns []string) error {
	entries, err := listSorted(ctx, f.store, path.Join(base, below))
	if err == nil && slices.Equal(patterns, []string{"*"}) {
		f.folders++
	}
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

// listSorted leaves out waybill's own folders. It fails with a [*managedError] for a folder that is not to be touched.
func listSorted(ctx context.Context, s store.Store, folder string) ([]store.Entry, error) {
	entries, err := s.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return strings.HasPrefix(e.Name, stagingPrefix) })
	return entries, refuseManaged(ctx, s, folder, entries)
}

func (f *finder) follow(ctx context.Context, name string, entry store.Entry) (store.Entry, error) {
	if entry.Link {
		return f.store.Stat(ctx, name)
	}
	return entry, nil
}

// isHidden is true of checksums, editors' copies, what engines keep beside their data, and files that are still being
// written. Outside a lake, a name such as _2024.csv is taken for a person's own.
func isHidden(name string, inLake bool) bool {
	_, isData := format.TypeOf(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && (inLake || !isData) || strings.HasPrefix(name, "_tmp.") ||
		strings.HasSuffix(name, "._COPYING_") || strings.HasSuffix(name, "_$folder$")
}

// hidesEntry is isHidden, but for the folder of a partition whose key starts with an underscore.
func hidesEntry(entry store.Entry, inLake bool) bool {
	_, isPartition := keyOf(entry)
	return isHidden(entry.Name, inLake || entry.Folder) && (!isPartition || entry.Name[0] == '.')
}

func (f *finder) hides(folder string, entry store.Entry) bool {
	marker := entry.Name == "_SUCCESS" || strings.HasSuffix(entry.Name, ".crc")
	hidden := hidesEntry(entry, f.inLake || strings.Contains(path.Base(folder), "="))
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
		f.add(found{File: store.File{Store: f.store, Path: name, Size: entry.Size}, entry: entry, below: below})
		return nil
	case strings.Count(below, "/") >= maxFolderDepth:
		return fmt.Errorf("%s: folders nest deeper than the limit of %d", f.store.URL(name), maxFolderDepth)
	}
	f.folders++
	entries, err := listSorted(ctx, f.store, name)
	if err != nil {
		return err
	}
	return f.collectEach(ctx, base, below, entries)
}

func (f *finder) collectEach(ctx context.Context, base, below string, entries []store.Entry) error {
	for _, listed := range entries {
		if f.hides(path.Join(base, below), listed) {
			continue
		}
		entry, err := f.follow(ctx, path.Join(base, below, listed.Name), listed)
		if err == nil {
			err = f.collect(ctx, base, path.Join(below, listed.Name), entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) add(file found) {
	if byName, byPath := f.config.NameFilter, f.config.PathFilter; byName != nil && !byName.MatchString(path.Base(file.Path)) ||
		byPath != nil && file.below != "" && !byPath.MatchString(strings.TrimPrefix(file.Path, "/")) {
		f.filtered++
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
