package files

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

var (
	_ connector.NamedTable        = (*Source)(nil)
	_ connector.ColumnLister      = (*Source)(nil)
	_ connector.NamedTable        = (*Target)(nil)
	_ connector.TableLister       = (*Target)(nil)
	_ connector.RootStateProvider = (*Target)(nil)
)

// unsafeInName finds what would take a table's folder elsewhere, hide it, or be taken for a pattern.
var unsafeInName = regexp.MustCompile(`^[._]|[/\\%*?:"<>|[:cntrl:]]`)

func folderOf(table string) string {
	return unsafeInName.ReplaceAllStringFunc(table, func(character string) string { return fmt.Sprintf("%%%02X", character) })
}

// tableOf returns the table that an entry of a folder holds, or "" if it holds none.
func tableOf(entry store.Entry) string {
	_, isData := format.TypeOf(entry.Name)
	switch {
	case isHidden(entry.Name, true):
		return ""
	case entry.Folder:
		return config.Unescape(entry.Name)
	case isData:
		return location{path: entry.Name}.TableName()
	}
	return ""
}

// listTables returns the entries of each table in a folder, and the entries that are no table's and are not hidden.
func listTables(ctx context.Context, s store.Store, folder string) (tables map[string][]string, others []string, _ error) {
	entries, err := s.List(ctx, folder)
	tables = map[string][]string{}
	for i := 0; i < len(entries) && err == nil; i++ {
		entry := entries[i]
		if entry.Link {
			entry, err = s.Stat(ctx, path.Join(folder, entry.Name))
			entry.Name = entries[i].Name
		}
		if table := tableOf(entry); table != "" {
			tables[table] = append(tables[table], entry.Name)
		} else if !strings.HasPrefix(entry.Name, ".") && entry.Name != "_SUCCESS" {
			others = append(others, entry.Name)
		}
	}
	return tables, others, err
}

func listed(table string) connector.ListedTable {
	return connector.ListedTable{Name: table, Current: true}
}

// openTables returns a source for each chosen file or folder. They share one connection to their store.
func (r *Reader) openTables(ctx context.Context, log *slog.Logger) (sources []connector.Source, err error) {
	s, folder := OpenStore(r.Store), path.Clean(r.Paths[0].Text)
	defer func() {
		if err != nil {
			_ = s.Close() // nothing was written
		}
	}()
	entries, others, err := listTables(ctx, s, folder)
	if err != nil {
		return nil, fmt.Errorf("listing the tables in the folder %s: %w", s.URL(folder), err)
	}
	if others != nil && r.TableChoice.Patterns != nil {
		log.Warn(fmt.Sprintf("these are not taken for tables, as their names hide them or tell no format: %s", strings.Join(others, ", ")))
	}
	names, err := r.chooseTables(entries, log)
	if err != nil {
		return nil, config.Place{}.Errorf("%s: %w", s.URL(folder), err)
	}
	for _, name := range names {
		table := *r
		table.Paths = []config.Phrase{{Text: path.Join(folder, entries[name][0])}}
		table.Survey = new(*r.Survey)
		source := &Source{name: table.String(), store: s, table: name}
		if err := source.open(ctx, &table, log); err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func (r *Reader) chooseTables(entries map[string][]string, log *slog.Logger) ([]string, error) {
	var all []connector.ListedTable
	for name := range entries {
		all = append(all, listed(name))
	}
	names, err := r.TableChoice.Choose(all, r.String(), log)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		switch found := entries[name]; {
		case found == nil:
			return nil, fmt.Errorf("there is no file or folder for the table %s", name)
		case len(found) > 1:
			return nil, fmt.Errorf("%s would all be the table %s; put them in a folder of that name, or remove some",
				strings.Join(found, " and "), name)
		}
	}
	return names, nil
}

var extensions = map[format.Type]string{format.Delimited: ".csv", format.JSONLines: ".jsonl", format.Parquet: ".parquet", format.ORC: ".orc"}

// partName finds the names that waybill, Hive and Spark give to the files of a table, and to the marks beside them.
var partName = regexp.MustCompile(`^(([[:xdigit:]]{32}_\d+|0\d{5})_\d+(_copy_\d+)?|part-([mr]-)?\d{5}[-\w]*)(\.\w+)*$|` +
	`^(_SUCCESS|\..*\.crc|\.DS_Store)$`)

func isPart(entry store.Entry) bool { return !entry.Folder && partName.MatchString(entry.Name) }

// useFolder has a copy add files to a folder, or replace all that it has.
func (w *Writer) useFolder(c *connector.Copy) {
	w.TableChoice, w.PartitionBy, w.OwnFolder, w.FormatKnown = c.Tables, c.PartitionBy, true, c.Format != ""
	w.UseMode(c)
	w.NameParts()
}

// UseMode has the writer add to a table's files, or replace them, as a copy says.
func (w *Writer) UseMode(c *connector.Copy) {
	w.Mode, w.Where, w.Renamed = Append, c.Where, c.Columns.Renamed()
	if c.Mode == connector.Replace {
		w.Mode = Clear
	}
}

// NameParts has the files named by their run, and by their format.
func (w *Writer) NameParts() {
	w.Naming = ByRun
	w.Suffix = extensions[w.FileFormat]
	if !w.FileFormat.Columnar() {
		w.Suffix += w.Format.Compression.Extension()
	}
}

// openTables returns a target for each table's folder. They share one connection to their store.
func (w *Writer) openTables(options connector.TargetOptions) ([]connector.Target, error) {
	whole := NewTarget(w, options.Key, options.Log)
	var targets []connector.Target
	seen := map[string]string{}
	for _, name := range options.Tables {
		if other, taken := seen[strings.ToLower(name)]; taken {
			return nil, config.Place{}.Errorf("the folders of %s and %s would be one on some disks; leave one out with --exclude", other, name)
		}
		seen[strings.ToLower(name)] = name
		table := *w
		table.SetFolder(path.Join(w.Root, folderOf(name)), "")
		targets = append(targets, whole.Table(name, &table))
	}
	return targets, nil
}

// Table returns the target of one of a choice of tables, whose owner record is in this one's folder.
func (t *Target) Table(name string, config *Writer) *Target {
	s := t.store
	if config.Store.String() != t.config.Store.String() {
		s = OpenStore(config.Store)
	}
	table := newTarget(config, s, t.key, t.log)
	table.table, table.whole, table.stage.leaseHolder = name, t, t.stage
	return table
}

// TableName implements [connector.NamedTable].
func (t *Target) TableName() string { return cmp.Or(t.table, t.Name()) }

// RootStateStore implements [connector.RootStateProvider].
func (t *Target) RootStateStore() connector.StateStore {
	if t.whole == nil {
		return nil
	}
	return t.whole.stage
}

// OtherTables implements [connector.TableLister].
func (t *Target) OtherTables(ctx context.Context, targets []connector.Target) (others []string, _ error) {
	tables, _, err := listTables(ctx, t.store, t.whole.config.Root)
	for _, each := range targets {
		name := each.(*Target).table
		tables[name] = slices.DeleteFunc(tables[name], func(entry string) bool { return entry == folderOf(name) })
	}
	for name, entries := range tables {
		if len(entries) > 0 && t.config.TableChoice.Picks(listed(name)) {
			others = append(others, entries...)
		}
	}
	return others, store.Gone(err)
}
