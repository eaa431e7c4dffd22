package files

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Target writes files for each split that has rows, and publishes them together.
type Target struct {
	config *Writer
	store  store.Store
	stage  *stage
	log    *slog.Logger

	run string
	// table is set if it is one of a choice of tables. whole then stands for the folder that has them all.
	table string
	whole *Target
	// layout is set by Open.
	layout
}

// A layout is how a source's columns go into files.
type layout struct {
	writer format.Writer
	fields []format.Field
	// fieldOf has the field of each column.
	fieldOf []int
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
	return &Target{
		config: config,
		store:  s,
		log:    log,
		stage:  newStage(s, path.Join(config.Root, stagingPrefix+key), config.Folder),
	}
}

// Name implements [connector.Target].
func (t *Target) Name() string { return t.config.String() }

func (t *Target) layOut(source []record.Column) (l layout, err error) {
	l.fields, err = t.config.FieldsFor(source)
	if err != nil {
		return l, err
	}
	l.fieldOf = make([]int, len(source))
	for i, field := range l.fields {
		if field.From >= 0 {
			l.fieldOf[field.From] = i
		}
	}
	l.writer, err = newWriter(&t.config.WriteOptions, l.fields)
	return l, err
}

func (l *layout) columns() []record.Column {
	columns := make([]record.Column, len(l.fieldOf))
	for i, field := range l.fieldOf {
		columns[i] = l.writer.Columns()[field]
	}
	return columns
}

// Check implements [connector.Target].
func (t *Target) Check(ctx context.Context, source []record.Column) ([]record.Column, error) {
	l, err := t.layOut(source)
	if err != nil {
		return nil, err
	}
	_, err = t.oldFiles(ctx)
	return l.columns(), err
}

// oldFiles returns what publishing deletes from the folder. It fails if what is there forbids the run.
func (t *Target) oldFiles(ctx context.Context) (old []store.Entry, _ error) {
	w := t.config
	entries, err := t.store.List(ctx, w.Folder)
	for _, entry := range entries {
		url, named := t.store.URL(path.Join(w.Folder, entry.Name)), strings.HasPrefix(entry.Name, w.Name)
		switch {
		case strings.HasPrefix(entry.Name, stagingPrefix):
		case w.Mode == Overwrite && entry.Name == w.Name && (entry.Folder || entry.Link || entry.Irregular):
			return nil, fmt.Errorf("%s exists and is not a regular file", url)
		case w.Mode == NonConflict && named && !t.stage.publishing(ctx):
			return nil, fmt.Errorf("%s exists, and writeMode is nonConflict", url)
		case w.Mode == TruncateAlone && (!named || entry.Folder) && !isHidden(entry.Name, true):
			return nil, config.Place{}.Errorf("%s is not one of the job's files, "+
				"and it is unclear whether writeMode overwrite should delete it in a DataX job; "+
				"use truncate to keep it, or remove it", url)
		case w.Mode == Clear && w.PartsOnly && !isPart(entry):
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
func (t *Target) Open(_ context.Context, run string, source []record.Column) (_ connector.TargetInfo, err error) {
	t.layout, err = t.layOut(source)
	if err != nil {
		return connector.TargetInfo{}, err
	}
	info := connector.TargetInfo{Columns: t.columns(), FilePerSplit: true, Style: t.writer.Style()}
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
		_ = t.store.RemoveFolder(ctx, t.config.Root) // which stays if it has anything
	}
	return t.store.Close()
}
