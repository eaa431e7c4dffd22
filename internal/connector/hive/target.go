package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A target is the files of one table. It pairs the table's columns with the source's by name.
type target struct {
	*files.Target
	// files are the settings of that, which are completed when the source's columns are known.
	files  *files.Writer
	writer *writer
	db     database
	log    *slog.Logger
	begun  time.Time
	// table is shared with the catalog. It is only a draft unless exists is set.
	table  *table
	exists bool
}

var (
	_ connector.Stager       = (*target)(nil)
	_ connector.Verifiable   = (*target)(nil)
	_ connector.TableCreator = (*target)(nil)
)

func (t *target) Name() string      { return t.writer.nameOf(t.table.name) }
func (t *target) TableName() string { return t.table.name }

// Missing implements [connector.TableCreator].
func (t *target) Missing() bool { return !t.exists }

// OtherTables implements [connector.TableLister].
func (t *target) OtherTables(ctx context.Context, targets []connector.Target) ([]string, error) {
	names, err := t.db.(*metastore).tables(ctx) // as only a copy has a choice of tables
	return slices.DeleteFunc(names, func(name string) bool {
		isOwn := func(other connector.Target) bool { return other.(*target).table.name == name }
		return !t.files.TableChoice.Picks(listed(name)) || slices.ContainsFunc(targets, isOwn)
	}), err
}

func (t *target) refusal(err error) error {
	if err == nil {
		return nil
	}
	return config.Place{}.Errorf("the table %s: %w", t.Name(), err)
}

// find settles where the table is, or would be.
func (t *target) find(ctx context.Context, name string) error {
	t.table = t.writer.missing(name)
	if !isName(name) {
		return t.refusal(errors.New("a table of Hive's needs a name of letters, digits and underscores; give one with --to-table"))
	}
	found, err := t.db.describe(ctx, name)
	if err == nil {
		t.table, t.exists = found, true
	} else if !errors.Is(err, connector.ErrNoTable) {
		return err
	}
	if err := t.table.checkReadable(); err != nil {
		return t.refusal(err)
	}
	return t.refusal(t.writer.place(t.files, t.db, t.table))
}

// refresh looks again for a table that was missing. Its hidden folder is in use, so it must be where it was expected.
func (t *target) refresh(ctx context.Context) error {
	if t.exists {
		return nil
	}
	found, err := t.db.describe(ctx, t.table.name)
	if err != nil {
		return fmt.Errorf("the table %s: %w", t.Name(), err)
	}
	if _, folder, _ := parseLocation(found.location, &t.writer.hadoop); folder != t.files.Folder {
		return fmt.Errorf("the table %s has been created at %s since the run began; run the same command again", t.Name(), found.location)
	}
	*t.table, t.exists = *found, true
	return t.refusal(found.checkReadable())
}

// pair completes the settings of the files.
func (t *target) pair(source []record.Column) error {
	w := t.files
	if err := t.writer.layOut(w, t.table); err != nil {
		return err
	}
	names := record.Names(source)
	for i := 0; i < len(t.writer.columns) && len(source) > 0; i++ {
		if len(source) != len(t.writer.columns) {
			return config.WidthError(t.writer.columnsPlace, len(source), len(t.writer.columns))
		}
		names[i] = t.writer.columns[i].name
	}
	columns := slices.Concat(t.table.columns, t.table.keys)
	for i, name := range names {
		field := slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
		switch {
		case field < 0:
			return fmt.Errorf("it has %w %s", connector.ErrNoColumn, name)
		case w.Fields[field].From >= 0:
			return fmt.Errorf("two of the source's columns would go into its column %s", name)
		case !columns[field].fits(w.FileFormat):
			return fmt.Errorf("its column %s is of the type %s, which waybill does not read in %s", name, columns[field].hiveType, formatNames[w.FileFormat])
		}
		w.Fields[field].From = i
	}
	return cmp.Or(t.usePeriod(), t.compress(), t.writer.checkZone(w))
}

// usePeriod gives the partition that hivewriter names the time at which the process began, as its peers do.
func (t *target) usePeriod() error {
	if t.writer.period == "" || len(t.table.keys) == 0 {
		return nil
	}
	key := &t.files.Fields[len(t.files.Fields)-1]
	if key.From < 0 && strings.EqualFold(key.Name, t.writer.partitionBy[0]) {
		text := record.TextValue([]byte(t.begun.In(cmp.Or(t.writer.zone, time.UTC)).Format(t.writer.period)))
		v, _, err := record.NewCast(record.Type{Kind: record.Text}, record.Column{Type: *key.Type}, record.CastOptions{}).Apply(text)
		key.Constant = v.Clone()
		return err
	}
	return nil
}

// compress takes the codec that the job names, or else the table's, or else the usual one.
func (t *target) compress() (err error) {
	w := t.files
	name := map[format.Type]string{
		format.Parquet: cmp.Or(t.table.parameters["parquet.compression"], "snappy"),
		format.ORC:     cmp.Or(t.table.parameters["orc.compress"], "zlib"),
	}[w.FileFormat]
	asked, err := codec.Parse(strings.ToLower(name))
	if t.writer.compression != nil {
		asked, err = *t.writer.compression, nil
	}
	if err == nil {
		w.Format.Compression, err = w.FileFormat.Writes(asked)
	}
	w.NameParts()
	if w.FileFormat == format.Delimited {
		w.Suffix = ".txt" + asked.Extension()
	}
	return err
}

func (t *target) Check(ctx context.Context, source []record.Column) ([]record.Column, error) {
	if !t.exists {
		if err := t.checkDraft(ctx, source); err != nil {
			return nil, err
		}
	}
	err := t.table.checkWritable()
	if err == nil {
		err = t.pair(source)
	}
	if err == nil && len(source) > 0 {
		err = t.checkKeys()
	}
	if err != nil {
		return nil, t.refusal(err)
	}
	return t.Target.Check(ctx, source)
}

func (t *target) checkDraft(ctx context.Context, source []record.Column) error {
	draft, err := t.writer.draft(t.table.name, source)
	if err != nil {
		return t.refusal(err)
	}
	*t.table = *draft
	file, err := t.AnyFile(ctx)
	if file != "" {
		return t.refusal(fmt.Errorf("it does not exist, but its folder has files such as %s, whose rows would appear in it; "+
			"remove them, or create the table yourself", file))
	}
	return err
}

// checkKeys fails unless each row will have a partition, and those are the ones that the job expects.
func (t *target) checkKeys() error {
	keys, given := t.files.PartitionBy, t.writer.partitionBy
	if t.writer.period == "" && given != nil && !slices.EqualFunc(given, keys, strings.EqualFold) {
		return fmt.Errorf("it is partitioned by %s, and not as --partition-by says", cmp.Or(strings.Join(keys, " and "), "nothing"))
	}
	for _, key := range t.files.Fields[len(t.table.columns):] {
		if key.From < 0 && key.Constant.Kind == record.Null {
			return fmt.Errorf("it is partitioned by %s, but the rows have no such column", key.Name)
		}
	}
	return nil
}

// Prepare creates a table that is missing.
func (t *target) Prepare(ctx context.Context, source []record.Column, _ connector.HookMarker) error {
	if t.exists {
		return nil
	}
	if _, err := t.Check(ctx, source); err != nil {
		return err
	}
	if err := t.db.create(ctx, t.table); err != nil {
		return err
	}
	t.log.Info(fmt.Sprintf("created the external table %s at %s", t.Name(), t.table.location))
	return t.refresh(ctx)
}

func (t *target) Open(ctx context.Context, run string, source []record.Column) (connector.TargetInfo, error) {
	if err := t.refresh(ctx); err != nil {
		return connector.TargetInfo{}, err
	}
	if err := t.pair(source); err != nil {
		return connector.TargetInfo{}, t.refusal(err)
	}
	return t.Target.Open(ctx, run, source)
}

func (t *target) Close() error { return errors.Join(t.Target.Close(), t.db.Close()) }
