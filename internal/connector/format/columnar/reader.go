package columnar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"regexp"
	"sync"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Reader reads files a run of groups at a time.
type Reader struct {
	format  *Format
	files   []file
	wanted  []format.Column
	columns []record.Column
	casts   record.CastOptions
	// null, if set, spells the values that stand for NULL.
	null *string
	// bounded is set if a date or a time before its column's range cannot be trusted.
	bounded bool
}

var _ format.Reader = (*Reader)(nil)

// A file keeps little of its footer, as there may be thousands.
type file struct {
	store.File
	fields []Field
	groups int
	rows   int64
	pieces int
	// picks has the field of each column, or -1.
	picks []int
}

// bucketName is that of a file which Hive leaves with no bytes if it has no rows.
var bucketName = regexp.MustCompile(`^\d{6}_\d+`)

// Read reads each file's footer, and fails unless the job's columns are in them.
func (f *Format) Read(ctx context.Context, files []store.File, reader *format.ReadOptions, log *slog.Logger) (*Reader, error) {
	r := &Reader{format: f, wanted: reader.Columns, casts: reader.Casts}
	if reader.Casts.DataX && len(reader.Columns) > 0 { // DataX heeds nullFormat only in columns that are listed
		r.null = reader.Format.Null
	}
	if err := r.open(ctx, files); err != nil {
		return nil, err
	}
	return r, r.choose(reader, log)
}

func (r *Reader) open(ctx context.Context, files []store.File) error {
	r.files = make([]file, len(files))
	group, ctx := panics.GroupWithContext(ctx)
	group.SetLimit(4)
	lists := &fieldLists{lists: map[string][]Field{}}
	for i, found := range files {
		f := &r.files[i]
		f.File, f.pieces = found, 1
		if found.Size == 0 && bucketName.MatchString(path.Base(found.Path)) {
			continue
		}
		group.Go(func() error {
			table, err := r.table(ctx, f)
			if err != nil {
				return fmt.Errorf("%s: %w", f, err)
			}
			f.fields, f.groups = lists.shared(table.Fields()), len(table.Groups())
			f.rows = rowsIn(table.Groups())
			return nil
		})
	}
	return group.Wait()
}

// A fieldLists has one copy of each list of fields, which thousands of files may share.
type fieldLists struct {
	mu    sync.Mutex
	lists map[string][]Field
}

func (l *fieldLists) shared(fields []Field) []Field {
	var key []byte
	for i := range fields {
		t := ValueType(&fields[i].Type)
		key = fmt.Appendf(key, "%q %d %d %s %s %s;", fields[i].Name, fields[i].Type.Kind, t.Kind, t.Name, t.Zone, fields[i].Unreadable)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if known, ok := l.lists[string(key)]; ok {
		return known
	}
	l.lists[string(key)] = fields
	return fields
}

func (r *Reader) table(ctx context.Context, f *file) (Table, error) {
	const usualFooter = 64 << 10
	if f.Size == 0 {
		return nil, Damaged("it is empty")
	}
	tail := &window{in: f.ReaderAt(ctx)}
	if err := tail.load(max(f.Size-usualFooter, 0), min(f.Size, usualFooter)); err != nil {
		return nil, err
	}
	return r.format.Open(tail, f.Size)
}

// Columns implements [format.Reader].
func (r *Reader) Columns() []record.Column { return r.columns }

// EstimateRows implements [format.Reader].
func (r *Reader) EstimateRows() (rows int64) {
	for i := range r.files {
		rows += r.files[i].rows
	}
	return rows
}

// Cut implements [format.Reader].
func (r *Reader) Cut(_ context.Context, file, pieces int) int {
	f := &r.files[file]
	f.pieces = max(min(pieces, f.groups), 1)
	return f.pieces
}

// Measure implements [format.Reader].
func (r *Reader) Measure(file int) format.Measure {
	f := &r.files[file]
	return format.Measure{Length: int64(f.groups), Unit: r.format.GroupName, Rows: f.rows, Counted: true}
}

// Read implements [format.Reader]. A row's position is its number in the file.
func (r *Reader) Read(ctx context.Context, file, piece int, out *connector.Emitter) error {
	f := &r.files[file]
	if f.groups == 0 {
		out.SetExtent(connector.Extent{})
		return context.Cause(ctx)
	}
	table, err := r.table(ctx, f)
	if err != nil {
		return err
	}
	groups := table.Groups()
	if len(groups) != f.groups || rowsIn(groups) != f.rows || len(table.Fields()) != len(f.fields) {
		return connector.ErrChanged
	}
	rows, err := r.newRows(f, out)
	if err != nil {
		return err
	}

	first := f.groups * piece / f.pieces
	end := f.groups * (piece + 1) / f.pieces
	covered := connector.Extent{From: int64(first), To: int64(first)}
	position := rowsIn(groups[:first])
	in := &window{in: f.ReaderAt(ctx)}
	for group := first; group < end; group++ {
		if err := rows.emitGroup(ctx, table, in, group, position); err != nil {
			return err
		}
		position += groups[group].Rows
		covered.To++
	}
	out.SetExtent(covered)
	return nil
}

func rowsIn(groups []Group) (rows int64) {
	for _, group := range groups {
		rows += group.Rows
	}
	return rows
}

// rows turns cursors into rows of the job's columns.
type rows struct {
	out     *connector.Emitter
	columns []rowColumn
	fields  []int
	cursors []Cursor
}

type rowColumn struct {
	name string
	// cursor is -1 if the column is constant.
	cursor   int
	constant record.Value
	convert  conversion
}

func (r *Reader) newRows(f *file, out *connector.Emitter) (*rows, error) {
	wanted, err := format.WithPartitions(r.wanted, f.Path, r.casts)
	rows := &rows{out: out}
	for i, want := range wanted {
		column := rowColumn{name: r.columns[i].Name, cursor: -1, constant: *cmp.Or(want.Constant, new(record.Value))}
		if pick := f.picks[i]; pick >= 0 {
			column.cursor = len(rows.fields)
			column.convert = r.conversion(&want, f.fields[pick].Type, &r.columns[i].Type)
			rows.fields = append(rows.fields, pick)
		}
		rows.columns = append(rows.columns, column)
	}
	return rows, err
}

func (r *rows) emitGroup(ctx context.Context, table Table, in *window, index int, before int64) (err error) {
	group := table.Groups()[index]
	if group.Rows == 0 {
		return nil
	}
	if group.Length <= readAhead {
		if err := in.load(group.Offset, group.Length); err != nil {
			return err
		}
	}
	r.cursors, err = table.Cursors(in, index, r.fields)
	if err != nil {
		return err
	}
	return r.emit(ctx, before, group.Rows)
}

func (r *rows) emit(ctx context.Context, before, count int64) error {
	for row := before + 1; row <= before+count; row++ {
		if row%256 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for i := range r.columns {
			column := &r.columns[i]
			if column.cursor < 0 {
				r.out.Add(column.constant)
				continue
			}
			switch v, err := r.cursors[column.cursor].Next(); {
			case err != nil && !errors.Is(err, ErrRounded):
				return fmt.Errorf("row %d, column %s: %w", row, column.name, err)
			case err != nil || column.convert != nil && v.Kind != record.Null:
				r.addConverted(column, v, err != nil)
			case v.Kind < record.Decimal:
				r.out.AddNumber(v.Kind, v.N)
			default:
				r.out.AddBytes(v.Kind, v.B)
			}
		}
		if err := r.out.EndRowAt(row); err != nil {
			return err
		}
	}
	return nil
}

func (r *rows) addConverted(column *rowColumn, v record.Value, rounded bool) {
	converted, altered, err := v, false, error(nil)
	if column.convert != nil {
		converted, altered, err = column.convert(v)
	}
	switch {
	case err != nil:
		r.out.AddUnreadable([]byte(v.String()), err)
	case altered || rounded:
		r.out.AddAltered(converted)
	default:
		r.out.Add(converted)
	}
}
