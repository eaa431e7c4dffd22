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
)

// ReadBack reads the run's files. They are hidden until they have been verified, so that a mismatch replaces nothing.
func (t *Target) ReadBack(ctx context.Context) (connector.Source, error) {
	publication := t.stage.publication()
	if len(t.stage.parts()) == 0 && publication == nil { // it has finished, or has no rows yet
		return t.published(ctx, true)
	}
	var files []store.File
	for _, r := range t.renames(publication) {
		file, err := store.Find(ctx, t.store, t.stage.path(r.Part))
		if errors.Is(err, fs.ErrNotExist) && publication != nil {
			file, err = store.Find(ctx, t.store, path.Join(t.config.Folder, r.Name))
		}
		files = append(files, file)
		if err != nil {
			return nil, err
		}
	}
	return t.sourceOf(ctx, files, t.fieldOf)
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
		return nil, config.Place{}.Errorf("%s is a folder; give it as FROM, or give the job that writes it", t.store.URL(name))
	}
	file, err := store.Find(ctx, t.store, name)
	if err != nil {
		return nil, err
	}
	return t.sourceOf(ctx, []store.File{file}, t.fieldOf)
}

// published reads the job's files in the folder, or only the run's own.
func (t *Target) published(ctx context.Context, own bool) (connector.Source, error) {
	w := t.config
	entries, err := t.store.List(ctx, w.Folder)
	if store.Gone(err) != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	var files []store.File
	for _, e := range entries {
		if !e.Folder && strings.HasPrefix(e.Name, w.Name) && (w.Name != "" || !isHidden(e.Name, true)) &&
			(!own || w.Wrote(t.run, e.Name)) {
			files = append(files, store.File{Store: t.store, Path: path.Join(w.Folder, e.Name), Size: e.Size})
		}
	}
	return t.sourceOf(ctx, files, t.fieldOf)
}

func (t *Target) sourceOf(ctx context.Context, files []store.File, fields []int) (_ connector.Source, err error) {
	s := &Source{name: t.Name(), store: t.store, own: true, lines: !t.config.FileFormat.Columnar()}
	for _, file := range files {
		s.files = append(s.files, found{File: file})
	}
	s.reader, err = t.writer.ReadBack(ctx, files, fields)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Damaged implements [connector.Stager]. If the store gives every byte of the files, they are at fault themselves.
func (t *Target) Damaged(ctx context.Context, run string) bool {
	w := t.config
	entries, err := t.store.List(ctx, w.Folder)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	for _, entry := range entries {
		own := w.Wrote(run, entry.Name) || w.Mode == Overwrite && entry.Name == w.Name
		file := store.File{Store: t.store, Path: path.Join(w.Folder, entry.Name), Size: entry.Size}
		if own && !entry.Folder && !fetchable(ctx, file) {
			return false
		}
	}
	return true
}

func fetchable(ctx context.Context, file store.File) bool {
	content := file.Section(ctx, 0, file.Size)
	defer content.Close()
	_, err := io.Copy(io.Discard, content)
	return err == nil
}
