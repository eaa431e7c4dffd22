package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/textfile"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A tableSample is one of the files that a table's folder has, and the keys of the folders above it.
type tableSample struct {
	file   store.File
	format format.Type
	keys   []string
}

// sampleOf returns nil if a folder has no file that tells anything.
func sampleOf(ctx context.Context, s store.Store, folder string, keys []string) (*tableSample, error) {
	entries, err := listShown(ctx, s, folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		entry, name := entries[i], path.Join(folder, entries[i].Name)
		_, isData := format.TypeOf(entry.Name)
		var found *tableSample
		if key, is := keyOf(entry); is && len(keys) < maxFolderDepth {
			found, err = sampleOf(ctx, s, name, append(slices.Clip(keys), key))
		} else if !entry.Folder && entry.Size > 0 && (isPart(entry) || isData && keys != nil) {
			file := store.File{Store: s, Path: name, Size: entry.Size}
			found = &tableSample{file, formatOf(ctx, file), keys}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, err
}

// adopt has the target take the format and the partitions that a copy does not give from its folder, so that it can be compared.
func (t *Target) adopt(ctx context.Context) error {
	if !t.given.OwnFolder {
		return nil
	}
	sample, err := sampleOf(ctx, t.store, t.given.Folder, nil)
	if sample == nil {
		return err
	}
	w := *t.given
	if w.PartitionBy == nil {
		w.PartitionBy, w.adopted = sample.keys, true
	}
	if !w.FormatKnown && w.FileFormat != sample.format {
		w.FileFormat, w.Suffix = sample.format, extensions[sample.format]
	}
	t.config = &w
	return nil
}

// checkFolder fails unless new files would fit among those that a table's folder has.
func (t *Target) checkFolder(ctx context.Context, l *layout) error {
	w := t.given
	if err := refuseWithinManaged(ctx, t.store, w.Folder); err != nil || !w.OwnFolder {
		return err
	}
	sample, err := sampleOf(ctx, t.store, w.Folder, nil)
	keepsFiles := w.Mode == Append || w.PartitionBy != nil
	switch {
	case err != nil:
		return err
	case sample == nil:
	case sample.keys != nil && !slices.EqualFunc(sample.keys, w.PartitionBy, strings.EqualFold):
		return config.Place{}.Errorf("%s is partitioned in another way than this copy; give --partition-by %s",
			t.store.URL(w.Folder), strings.Join(sample.keys, ","))
	case sample.format != w.FileFormat && (keepsFiles || !w.FormatKnown):
		return config.Place{}.Errorf("the folder's files, such as %s, have another format than this copy would write; give --format %s",
			sample.file, extensions[sample.format][1:])
	case w.FileFormat == format.Delimited && w.NamedHeader && keepsFiles && len(l.fields) > 0:
		if err := t.checkHeader(ctx, sample.file, record.Names(l.writer.Columns())); err != nil {
			return err
		}
	case keepsFiles:
		t.compared.Do(func() { t.remarkOnTypes(ctx, sample.file, l.writer) })
	}
	_, err = t.catalog().Partitions(ctx)
	return err
}

// remarkOnTypes warns if an old file's columns have other types than the new ones will. A damaged file stops no run.
func (t *Target) remarkOnTypes(ctx context.Context, file store.File, writer format.Writer) {
	typed, ok := writer.(format.TypedWriter)
	if !ok {
		return
	}
	if names, _ := typed.Retyped(ctx, file); names != nil {
		t.log.Warn(fmt.Sprintf("%s has other types than the new files in the columns %s, so other programs may refuse the folder; "+
			"write it again with --mode replace", file, strings.Join(names, ", ")))
	}
}

// checkHeader fails unless an old file has the new ones' columns, as delimited files are read by position.
func (t *Target) checkHeader(ctx context.Context, file store.File, names []string) error {
	header, err := textfile.FirstRow(ctx, file, t.given.Format)
	if err != nil || slices.EqualFunc(header, names, strings.EqualFold) {
		return err
	}
	return config.Place{}.Errorf("%s starts with the fields %q, and the new files would have %q; "+
		"give the same columns and delimiter as before, or use another folder", file, header, names)
}

// unlistedNames tell rows apart in some database, although no table lists them as columns.
var unlistedNames = []string{"rowid", "_rowid", "_rowid_", "oid", "ctid", "tableoid", "xmin", "xmax", "cmin", "cmax", "random", "rand"}

// checkWhere fails unless a copy's condition picks whole partitions, if it replaces them.
func (t *Target) checkWhere(ctx context.Context, from connector.Source) error {
	w := t.given
	lister, ok := from.(connector.ColumnLister)
	if w.Mode != Clear || w.Where == "" || !ok {
		return nil
	}
	if w.PartitionBy == nil {
		return config.Place{}.Errorf("--mode replace with --where cannot tell which of the table's rows to replace, as it has no partitions")
	}
	columns, err := lister.AllColumns(ctx)
	for _, column := range slices.Concat(columns, unlistedNames) {
		isColumn := func(name string) bool { return strings.EqualFold(name, column) }
		if connector.Mentions(w.Where, column) && (!slices.ContainsFunc(w.PartitionBy, isColumn) || slices.ContainsFunc(w.Renamed, isColumn)) {
			return config.Place{}.Errorf("--mode replace replaces whole partitions, but --where names %s, and so may pick only some "+
				"of a partition's rows; name only the columns that the target is partitioned by", column)
		}
	}
	return err
}

// checkWhole fails if a copy's condition may have picked only the NULLs or only the empty texts of a partition that it replaces.
func (t *Target) checkWhole(partition string) error {
	for i, folder := range strings.Split(partition, "/") {
		if t.config.Mode != Clear || !strings.HasSuffix(folder, "="+format.NullPartition) {
			continue
		}
		if key := t.keys[i]; key.Type.Kind == record.Text && connector.Mentions(t.config.Where, key.Name) {
			return config.Place{}.Errorf("--mode replace would replace the partition %s, which holds both NULL and empty text, but "+
				"--where may pick only one of those; replace it without a condition on %s", partition, key.Name)
		}
	}
	return nil
}
