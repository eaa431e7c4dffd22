package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// ReadBack reads the run's files. They are hidden until they have been verified, so that a mismatch replaces nothing.
func (t *Target) ReadBack(ctx context.Context) (connector.Source, error) {
	publication := t.stage.publication()
	if len(t.stage.parts()) == 0 && publication == nil { // it has finished, or has no rows yet
		return t.published(ctx, true)
	}
	renames, at := t.renames(), places{root: t.config.Folder}
	if publication != nil {
		var err error
		renames = publication.Renames
		at, err = placesOf(ctx, t.catalog(), t.config.Folder, publication.partitionNames())
		if err != nil {
			return nil, err
		}
	}
	var files []found
	for _, r := range renames {
		file, err := store.Find(ctx, t.store, t.stage.path(r.Part))
		if errors.Is(err, fs.ErrNotExist) && publication != nil {
			file, err = store.Find(ctx, t.store, at.file(r.Partition, r.Name))
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found{File: file, partition: r.Partition})
	}
	return t.sourceOf(ctx, files)
}

// Contents implements [connector.Verifiable].
func (t *Target) Contents(ctx context.Context, slice connector.Slice) (connector.Source, error) {
	switch {
	case slice.Where != "" || slice.Constants != nil:
		return nil, config.Place{Path: "--target-where"}.Errorf("the target is not a table")
	case t.config.Mode != Overwrite:
		return t.published(ctx, slice.Own)
	}
	name := path.Join(t.config.Folder, t.config.Name)
	if entry, err := t.store.Stat(ctx, name); err == nil && entry.Folder {
		return nil, config.Place{}.Errorf("%s is a folder; end it with a slash", t.store.URL(name))
	}
	file, err := store.Find(ctx, t.store, name)
	if err != nil {
		return nil, err
	}
	return t.sourceOf(ctx, []found{{File: file}})
}

// published reads the job's files in the folder, or only the run's own.
func (t *Target) published(ctx context.Context, own bool) (connector.Source, error) {
	var unregistered []string
	if p := t.stage.publication(); own && p != nil { // whose files may be in place, though the catalog does not know yet
		unregistered = p.partitionNames()
	}
	files, err := t.listPublished(ctx, unregistered...)
	if err != nil {
		return nil, err
	}
	return t.sourceOf(ctx, slices.DeleteFunc(files, func(f found) bool { return own && !t.config.Wrote(t.run, f.entry.Name) }))
}

func (t *Target) listPublished(ctx context.Context, morePartitions ...string) (files []found, _ error) {
	w := t.config
	if w.isTable() {
		return t.listPartitions(ctx, morePartitions)
	}
	entries, err := listSorted(ctx, t.store, w.Folder)
	for _, e := range entries {
		if !e.Folder && strings.HasPrefix(e.Name, w.Name) && (w.Name != "" || !isHidden(e.Name, true)) && e.Name != w.Marker {
			files = append(files, found{File: store.File{Store: t.store, Path: path.Join(w.Folder, e.Name), Size: e.Size}, entry: e})
		}
	}
	return files, store.Gone(err)
}

// listPartitions returns the files of all that the catalog has, and of some more. As in Hive, one whose folder is gone has none.
func (t *Target) listPartitions(ctx context.Context, more []string) (files []found, _ error) {
	names, err := t.catalog().Partitions(ctx)
	if err != nil {
		return nil, err
	}
	at, err := placesOf(ctx, t.catalog(), t.config.Folder, names)
	if err != nil {
		return nil, err
	}
	if len(at.known) != len(names) {
		return nil, connector.Transient(errors.New("a partition was dropped while the partitions were listed"))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, more)))) {
		some, err := filesBelow(ctx, t.store, at.folder(name))
		if err != nil {
			return nil, err
		}
		for i := range some {
			some[i].partition = name
		}
		files = append(files, some...)
	}
	return files, nil
}

// sourceOf reads some files as the source's columns went into them.
func (t *Target) sourceOf(ctx context.Context, files []found) (_ connector.Source, err error) {
	s := &Source{name: t.Name(), store: t.store, files: files, own: true, lines: !t.config.FileFormat.Columnar()}
	fields := t.fieldOf
	if len(t.keys) > 0 {
		fields, s.keys, err = t.withKeys(files)
	}
	if err == nil {
		s.reader, err = t.writer.ReadBack(ctx, s.plainFiles(), fields)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// AsSource returns all that an open target's table has, as the source of a copy. Closing it closes the target's store.
func (t *Target) AsSource(ctx context.Context, name, table string, choice *connector.ColumnChoice) (connector.Source, error) {
	contents, err := t.published(ctx, false)
	if err != nil {
		return nil, err
	}
	s := contents.(*Source)
	s.name, s.table, s.own, s.protocol = name, table, false, t.config.Store.Protocol
	return s, s.choose(choice)
}

// withKeys returns the fields to read, and how to put the values of each file's partition among them.
func (t *Target) withKeys(files []found) (fields []int, _ *projection, err error) {
	fields = slices.DeleteFunc(slices.Clone(t.fieldOf), func(field int) bool { return field >= len(t.fields) })
	if len(fields) == 0 { // a file's rows are counted by reading some field
		fields = []int{0}
	}
	p := &projection{width: len(fields), columns: t.columns(), constants: make([][]record.Value, len(files))}
	for _, field := range t.fieldOf {
		index := slices.Index(fields, field)
		if index < 0 {
			index = len(fields) + field - len(t.fields)
		}
		p.chosen = append(p.chosen, connector.ChosenColumn{Index: index})
	}
	for i := 0; i < len(files) && err == nil; i++ {
		p.constants[i], err = t.keys.valuesOf(files[i].partition)
	}
	return fields, p, err
}

// Damaged implements [connector.Stager]. If the store gives every byte of the files, they are at fault themselves.
func (t *Target) Damaged(ctx context.Context, run string) bool {
	w := t.config
	files, err := t.listPublished(ctx)
	return err == nil && !slices.ContainsFunc(files, func(f found) bool {
		own := w.Wrote(run, f.entry.Name) || w.Mode == Overwrite && f.entry.Name == w.Name
		return own && !fetchable(ctx, f.File)
	})
}

func fetchable(ctx context.Context, file store.File) bool {
	content := file.Section(ctx, 0, file.Size)
	defer content.Close()
	_, err := io.Copy(io.Discard, content)
	return err == nil
}
