package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Source reads a set of files. A split is a file, or a piece of a large one.
type Source struct {
	name   string
	store  store.Store
	files  []found
	reader format.Reader
	lines  bool
	// own is set for a target's files, which need not be told from later versions of themselves.
	own      bool
	protocol store.Protocol
	// table is set if it is one of a choice of tables.
	table string
	// keys, if set, adds the columns that name a table's partitions. choice, if set, then picks and renames some.
	keys, choice *projection
}

var (
	_ connector.Source    = (*Source)(nil)
	_ connector.Estimator = (*Source)(nil)
	_ connector.Confirmer = (*Source)(nil)
	_ connector.Resumer   = (*Source)(nil)
)

// open finds the files, and checks that each is as the job says.
func (s *Source) open(ctx context.Context, options *Reader, log *slog.Logger) (err error) {
	s.files, err = findFiles(ctx, s.store, options, log)
	if err != nil {
		return err
	}
	if len(s.files) == 0 {
		s.reader = noFiles{options: &options.ReadOptions}
		return nil
	}
	if options.Survey != nil {
		options.Folders = partitionsOf(s.files)
		if !options.Survey.FormatKnown {
			options.FileFormat = formatOf(ctx, s.files[max(slices.IndexFunc(s.files, func(f found) bool { return f.Size > 0 }), 0)].File)
		}
	}
	for _, file := range s.files {
		columns := options.WithFolders(slices.Clone(options.Columns))
		if _, err := format.WithPartitions(columns, file.Path, options.Casts); err != nil {
			return config.Place{File: file.String()}.Errorf("%w", err)
		}
	}
	s.protocol = options.Store.Protocol
	s.lines = !options.FileFormat.Columnar()
	s.reader, err = newReader(ctx, s.plainFiles(), &options.ReadOptions, log)
	if err != nil {
		return err
	}
	return s.choose(&options.ColumnChoice)
}

func (s *Source) choose(choice *connector.ColumnChoice) (err error) {
	if choice.Given() {
		s.choice, err = project(s.allColumns(), choice, s.TableName())
	}
	return err
}

// noFiles reads a folder that has none, and so has only the columns that the job lists.
type noFiles struct {
	format.Reader
	options *format.ReadOptions
}

func (noFiles) EstimateRows() int64 { return 0 }

func (r noFiles) Columns() (columns []record.Column) {
	for _, column := range r.options.Columns {
		columns = append(columns, record.Column{Name: column.Name, Type: record.Type{Kind: cmp.Or(column.Kind, record.Text)}})
	}
	return columns
}

func (s *Source) plainFiles() []store.File {
	files := make([]store.File, len(s.files))
	for i := range files {
		files[i] = s.files[i].File
	}
	return files
}

// partitionsOf returns the names in the folders of any of some paths such as day=1/hour=2/file.
func partitionsOf(files []found) (names []string) {
	for _, file := range files {
		for folder := range strings.SplitSeq(path.Dir(file.below), "/") {
			if name, is := keyOf(store.Entry{Name: folder, Folder: true}); is && record.IndexOfName(names, name) < 0 {
				names = append(names, name)
			}
		}
	}
	return names
}

// formatOf goes by a file's name, or else by its start. If that cannot be read, reading it as text says so.
func formatOf(ctx context.Context, file store.File) format.Type {
	if named, says := format.TypeOf(file.Path); says {
		return named
	}
	start := make([]byte, 16)
	n, _ := file.ReaderAt(ctx).ReadAt(start, 0)
	start = start[:n]
	switch {
	case bytes.HasPrefix(start, []byte("PAR1\x15")):
		return format.Parquet
	case bytes.HasPrefix(start, []byte("ORC")) && bytes.ContainsFunc(start, func(r rune) bool { return r < '\t' }):
		return format.ORC
	case bytes.HasPrefix(start, []byte(`{"`)):
		return format.JSONLines
	}
	return format.Delimited
}

// Name implements [connector.Source].
func (s *Source) Name() string { return s.name }

// Columns implements [connector.Source].
func (s *Source) Columns() []record.Column {
	if s.choice != nil {
		return s.choice.columns
	}
	return s.allColumns()
}

func (s *Source) allColumns() []record.Column {
	if s.keys != nil {
		return s.keys.columns
	}
	return s.reader.Columns()
}

// AllColumns implements [connector.ColumnLister].
func (s *Source) AllColumns(context.Context) ([]string, error) {
	return record.Names(s.allColumns()), nil
}

// TableName implements [connector.NamedTable].
func (s *Source) TableName() string { return cmp.Or(s.table, s.name) }

// EstimateRows implements [connector.Estimator].
func (s *Source) EstimateRows(context.Context) int64 { return s.reader.EstimateRows() }

// Close implements [connector.Source].
func (s *Source) Close() error {
	if s.own {
		return nil
	}
	return s.store.Close()
}

// Read implements [connector.Source].
func (s *Source) Read(ctx context.Context, split connector.Split, out *connector.Emitter) error {
	spec, err := s.parseSpec(split.Spec)
	if err == nil {
		readFields := func(fields *connector.Emitter) error { return s.reader.Read(ctx, spec.file, spec.piece, fields) }
		err = s.choice.read(spec.file, out, func(all *connector.Emitter) error { return s.keys.read(spec.file, all, readFields) })
	}
	if err != nil || s.own {
		return err
	}
	// A file that was replaced in the meantime may have given some rows of each version.
	file := &s.files[spec.file]
	now, err := s.store.Stat(ctx, file.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		out.SetExtent(vanished)
	case err != nil:
		return err
	case !file.entry.Unchanged(now):
		return fmt.Errorf("%w: the file was written to while it was read", connector.ErrChanged)
	}
	return nil
}
