package files

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Target writes files for each split that has rows, and publishes them together.
type Target struct {
	// config is the writer that was given, with what Open has adopted from the folder.
	given, config *Writer
	store         store.Store
	stage         *stage
	log           *slog.Logger

	key, run         string
	remark, compared sync.Once
	// table is set if it is one of a choice of tables. whole then stands for the folder that has them all.
	table string
	whole *Target
	// layout is set by Open.
	layout
}

var (
	_ connector.Target     = (*Target)(nil)
	_ connector.Stager     = (*Target)(nil)
	_ connector.Verifiable = (*Target)(nil)
)

// NewTarget returns the target of a file writer. key is the job's.
func NewTarget(config *Writer, key string, log *slog.Logger) *Target {
	return newTarget(config, OpenStore(config.Store), key, log)
}

func newTarget(config *Writer, s store.Store, key string, log *slog.Logger) *Target {
	t := &Target{given: config, config: config, store: s, key: key, log: log}
	t.stage = newStage(s, path.Join(config.Root, stagingPrefix+key), config.Folder)
	t.stage.catalog = t.catalog()
	return t
}

func (t *Target) catalog() Catalog {
	if t.config.Catalog != nil {
		return t.config.Catalog
	}
	return folderCatalog{t.store, t.config.Folder, t.config.PartitionBy}
}

// Name implements [connector.Target].
func (t *Target) Name() string { return t.given.String() }

// Check implements [connector.Target].
func (t *Target) Check(ctx context.Context, source []record.Column) ([]record.Column, error) {
	l, err := t.given.layOut(source)
	if err == nil {
		err = t.checkFolder(ctx, &l)
	}
	if err != nil {
		return nil, err
	}
	t.remark.Do(func() { t.remarkOnZone(&l) })
	_, err = t.oldFiles(ctx)
	return l.columns(), err
}

// remarkOnZone says how timestamps are stored, if that depends on a zone.
func (t *Target) remarkOnZone(l *layout) {
	w := t.given
	isTimestamp := func(c record.Column) bool { return columnar.ValueType(&c.Type).Kind == record.DateTime }
	switch {
	case !w.Hive || w.FileFormat != format.Parquet || !slices.ContainsFunc(l.writer.Columns(), isTimestamp):
	case w.Zone == nil:
		t.log.Warn("the job has no time zone, so Spark will shift the timestamps in these Parquet files unless it runs in UTC; " +
			"set common.column.timeZone to the zone of your Hive")
	default:
		t.log.Info(fmt.Sprintf("timestamps are stored as Hive stores them in the zone %s", w.Zone))
	}
}

// AnyFile returns one of the files that the target's folder has, or "" if it has none.
func (t *Target) AnyFile(ctx context.Context) (string, error) {
	files, err := filesBelow(ctx, t.store, t.config.Folder)
	if len(files) == 0 {
		return "", err
	}
	return files[0].String(), nil
}

// oldFiles returns what publishing deletes from the folder. It fails if what is there forbids the run.
func (t *Target) oldFiles(ctx context.Context) (old []store.Entry, _ error) {
	w := t.config
	entries, err := listSorted(ctx, t.store, w.Folder)
	if w.isTable() { // whose partitions are not known yet
		return nil, store.Gone(err)
	}
	for _, entry := range entries {
		url, named := t.store.URL(path.Join(w.Folder, entry.Name)), strings.HasPrefix(entry.Name, w.Name)
		switch {
		case w.Mode == Overwrite && entry.Name == w.Name && (entry.Folder || entry.Link || entry.Irregular):
			return nil, fmt.Errorf("%s exists and is not a regular file", url)
		case w.Mode == NonConflict && named && !t.stage.publishing(ctx):
			return nil, fmt.Errorf("%s exists, and writeMode is nonConflict", url)
		case w.Mode == TruncateAlone && (!named || entry.Folder) && !isHidden(entry.Name, true):
			return nil, config.Place{}.Errorf("%s is not one of the job's files, "+
				"and it is unclear whether writeMode overwrite should delete it in a DataX job; "+
				"use truncate to keep it, or remove it", url)
		case w.Mode == Clear && w.OwnFolder && !isPart(entry):
			return nil, config.Place{}.Errorf("--mode replace would delete %s, which does not look like a part of the table; "+
				"remove it, or give the table a folder of its own", url)
		case w.Mode == Clear, (w.Mode == Truncate || w.Mode == TruncateAlone) && named && !entry.Folder:
			old = append(old, entry)
		}
	}
	return old, store.Gone(err)
}

// Prepare implements [connector.Target].
func (*Target) Prepare(context.Context, []record.Column, connector.HookMarker) error { return nil }

// Open implements [connector.Target].
func (t *Target) Open(ctx context.Context, run string, source []record.Column) (connector.TargetInfo, error) {
	err := t.adopt(ctx)
	if err == nil {
		t.layout, err = t.config.layOut(source)
	}
	if err != nil {
		return connector.TargetInfo{}, err
	}
	info := connector.TargetInfo{Columns: t.columns(), FilePerSplit: true, Style: t.style()}
	t.run = run
	if t.config.Mode == Overwrite {
		info.Serial = "it is one file"
	}
	return info, nil
}

// StateStore implements [connector.StateProvider].
func (t *Target) StateStore(context.Context) (connector.StateStore, error) { return t.stage, nil }

// Close implements [connector.Target].
func (t *Target) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// These have no lease, whose end would see to this.
	switch {
	case t.stage.joined:
		t.stage.removeLateWrites(ctx)
	case t.whole != nil && t.stage.term != "":
		t.stage.removeIfUnclaimed(ctx)
		if t.config.OwnFolder {
			_ = t.store.RemoveFolder(ctx, t.config.Root) // which stays if it has anything
		}
	}
	return t.store.Close()
}
