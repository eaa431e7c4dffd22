package textfile

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// asCopy returns the options of a copy that has no flags.
func asCopy() *format.ReadOptions {
	return &format.ReadOptions{Format: format.Text{Quote: '"', Null: new("")}, Header: true, Survey: &format.Survey{FooterRows: -1}}
}

// asJob returns those of a job that skips a header.
func asJob(kinds ...record.Kind) *format.ReadOptions {
	options := &format.ReadOptions{Format: format.Text{Delimiter: ",", Quote: '"'}, Header: true}
	for i, kind := range kinds {
		options.Columns = append(options.Columns, format.Column{Name: format.IndexName(i), Index: i, Kind: kind})
	}
	return options
}

// A loaded is what a new table would get from some files.
type loaded struct {
	t      *testing.T
	reader *Reader
	err    error
	log    bytes.Buffer
}

func load(t *testing.T, options *format.ReadOptions, contents ...string) *loaded {
	t.Helper()
	var files []store.File
	for i, content := range contents {
		path := filepath.Join(t.TempDir(), strconv.Itoa(i))
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		files = append(files, store.File{Store: store.Local{}, Path: path, Size: int64(len(content))})
	}
	l := &loaded{t: t}
	log := slog.New(slog.NewTextHandler(&l.log, nil))
	l.reader, l.err = Read(t.Context(), files, options, log)
	return l
}

// rows spells the values once they are cast to their columns' types, and a dirty row as "dirty" and its line.
func (l *loaded) rows() string {
	l.t.Helper()
	columns := l.reader.Columns()
	var lines []string
	out := connector.NewEmitter(connector.NewBlock(len(columns)), 1, func(block *connector.Block) (*connector.Block, error) {
		defer block.Reset()
		if len(block.Flaws) > 0 {
			lines = append(lines, "dirty "+strconv.FormatInt(block.Positions[0], 10))
			return block, nil
		}
		values := make([]string, len(columns))
		for i, column := range columns {
			v, _, err := record.NewConversion(column.Type, column.Type.Kind, record.CastOptions{}).Apply(block.Value(0, i))
			if err != nil {
				return nil, err
			}
			values[i] = v.String()
		}
		lines = append(lines, strings.Join(values, "|"))
		return block, nil
	})
	for i, file := range l.reader.files {
		pieces := 1
		if file.cutter != nil {
			pieces = file.cutter.pieces
		}
		for piece := range pieces {
			if err := l.reader.Read(l.t.Context(), i, piece, out); err != nil {
				l.t.Fatal(err)
			}
		}
	}
	return strings.Join(lines, " / ")
}

func (l *loaded) has(rows string) *loaded {
	l.t.Helper()
	if l.err != nil {
		l.t.Fatal(l.err)
	}
	if got := l.rows(); got != rows {
		l.t.Errorf("got the rows %s, want %s\n%s", got, rows, &l.log)
	}
	return l
}

func (l *loaded) hasColumns(want string) *loaded {
	l.t.Helper()
	var got []string
	for _, column := range l.reader.Columns() {
		got = append(got, column.Name+" "+column.Type.Kind.String())
	}
	if strings.Join(got, ", ") != want {
		l.t.Errorf("got the columns %q, want %s\n%s", got, want, &l.log)
	}
	return l
}

// says checks that the log has some text or, if that is empty, no warning.
func (l *loaded) says(text string) {
	l.t.Helper()
	log := strings.ReplaceAll(l.log.String(), `\"`, `"`)
	if !strings.Contains(log, text) || text == "" && strings.Contains(log, "WARN") {
		l.t.Errorf("the log should say %q, and is:\n%s", text, log)
	}
}

func (l *loaded) fails(text string) {
	l.t.Helper()
	if l.err == nil || !strings.Contains(l.err.Error(), text) {
		l.t.Errorf("got %v, want an error that says %q", l.err, text)
	}
}
