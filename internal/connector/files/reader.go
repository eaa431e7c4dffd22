package files

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A Reader reads files of any format from any store.
type Reader struct {
	Store store.Config
	// Paths are files, folders or patterns with * and ?.
	Paths []config.Phrase
	// NameFilter, if set, must match a file's name, and PathFilter its path.
	NameFilter, PathFilter *regexp.Regexp
	// TableChoice, if it is given, picks among the files and folders in the one path.
	TableChoice  connector.TableChoice
	ColumnChoice connector.ColumnChoice
	format.ReadOptions
}

func (r *Reader) String() string {
	paths := make([]string, len(r.Paths))
	for i, path := range r.Paths {
		paths[i] = r.Store.URL(path.Text)
	}
	return strings.Join(paths, ", ")
}

// Open implements [connector.Reader].
func (r *Reader) Open(ctx context.Context, options connector.SourceOptions) ([]connector.Source, error) {
	reader := *r
	reader.Casts = options.Casts
	if r.TableChoice.Given() {
		return reader.openTables(ctx, options.Log)
	}
	s := &Source{name: r.String(), store: OpenStore(r.Store)}
	if err := s.open(ctx, &reader, options.Log); err != nil {
		_ = s.Close() // nothing was written
		return nil, err
	}
	return []connector.Source{s}, nil
}

// Info implements [connector.Reader].
func (r *Reader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{
		Name:         r.String(),
		Width:        len(r.Columns),
		ListsColumns: len(r.Columns) > 0,
		Constants:    map[int]string{},
		Files:        true,
	}
	info.Identity = r.identity()
	info.Settings = map[string]string{"reader's file format": r.spellFormat()}
	if r.Survey != nil {
		info.Settings["--date-format or --decimal-comma"] = fmt.Sprintf("%q %t", r.Survey.DateFormat, r.Survey.DecimalComma)
	}
	for i, column := range r.Columns {
		info.Settings["reader's column formats"] += column.Kind.String() + column.Format.Quoted()
		if column.Constant != nil {
			info.Constants[i] = column.Constant.String()
		}
	}
	if r.Store.Protocol == store.Disk {
		for _, path := range r.Paths {
			info.LocalPaths = append(info.LocalPaths, path.Text)
		}
	}
	return info
}

// identity has the paths as they are written, since a retry may be given the same files in another folder.
func (r *Reader) identity() connector.Identity {
	id := identityOf(&r.Store)
	id.AddEach("path", r.Paths)
	for _, filter := range []*regexp.Regexp{r.NameFilter, r.PathFilter} {
		if filter != nil {
			id.Add("filter", filter.String())
		}
	}
	for _, column := range r.Columns {
		id.Add("field", strconv.Itoa(max(column.Index, 0)))
		if column.Constant != nil {
			id.Add("constant", column.Constant.String())
		} else if r.FileFormat != format.Delimited || column.Partition {
			id.Add("name", column.Name)
		}
	}
	r.TableChoice.Identify(&id)
	r.ColumnChoice.Identify(&id)
	return id
}

func identityOf(s *store.Config) (id connector.Identity) {
	if s.Protocol != store.Disk {
		id.Add("store", s.String(), s.Endpoint)
	}
	return id
}

func (r *Reader) spellFormat() string {
	f := &r.Format
	null := *cmp.Or(f.Null, new("(none)"))
	return fmt.Sprintf("%q %d %t %q %v %d %t %d %t %t",
		f.Delimiter, f.Quote, f.Backslash, null, f.Charset, r.SkipLines, r.Header, r.Comment, r.TrimSpace, r.KeepBlankLines)
}
