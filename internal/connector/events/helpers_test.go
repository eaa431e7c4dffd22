package events

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/mysql"
	"github.com/waybill-sync/waybill/internal/connector/postgres"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got the error %v, want one with %q", err, text)
		}
	}
}

// parse reads a plugin's keys, of which a later one replaces an earlier one.
func parse(t *testing.T, wal bool, dialect config.Dialect, keys ...string) (*reader, *config.File) {
	t.Helper()
	plugins := Connector(sqldb.Dialects{mysql.Dialect{}, postgres.Dialect{}}).Plugins
	plugin := plugins[0]
	if wal {
		plugin = plugins[1]
	}
	json, err := loosejson.Parse("{" + strings.Join(keys, ", ") + "}")
	check(t, err)
	file := &config.File{Name: "job", Dialect: dialect, Secrets: new(secret.Scrubber)}
	n := file.Root(json, plugin.ReaderKeys)
	n.Allow()
	return plugin.ParseReader(n, connector.Settings{}).(*reader), file
}

// namer is a writer that only names its columns.
type namer struct {
	connector.Writer
	info connector.WriterInfo
}

func (w namer) Info() connector.WriterInfo { return w.info }

// A poller polls as the engine does, and keeps the position.
type poller struct {
	t          *testing.T
	db         *testserver.DB
	reader     *reader
	writer     namer
	position   connector.Position
	mostEvents int64
	logged     bytes.Buffer
	columns    []string
	// flawed has the column of each flaw that has been read.
	flawed []string
}

func eachLog(t *testing.T, test func(*testing.T, *testserver.DB)) {
	t.Helper()
	t.Run("binlog", func(t *testing.T) { test(t, withTable(testserver.LoggedMySQL(t))) })
	t.Run("pgwal", func(t *testing.T) { test(t, withTable(testserver.LoggedPostgreSQL(t))) })
}

func isWAL(db *testserver.DB) bool { return db.System == testserver.PostgreSQLSystem }

func withTable(db *testserver.DB) *testserver.DB {
	db.Exec("CREATE TABLE s (id int PRIMARY KEY, v text)")
	if isWAL(db) {
		db.Exec("ALTER TABLE s REPLICA IDENTITY FULL")
	}
	return db
}

// newPoller reads the table s into some fields, or into all if there are none.
func newPoller(t *testing.T, db *testserver.DB, dialect config.Dialect, fields string, keys ...string) *poller {
	t.Helper()
	own := fmt.Sprintf(`jdbcUrl: %q, table: ["s"]`, db.URL())
	if isWAL(db) {
		own = fmt.Sprintf(`url: %q, tableList: ["public.s"], allowCreateSlot: true`, db.URL())
	}
	login := fmt.Sprintf("username: %q, password: %q", testserver.User, testserver.Password)
	r, file := parse(t, isWAL(db), dialect, append([]string{own, login}, keys...)...)
	check(t, file.Err())
	p := &poller{t: t, db: db, reader: r, mostEvents: mostEvents}
	p.writer.info.Fields = strings.Fields(fields)
	p.writer.info.Identity.Add("fields", fields, string(dialect), fmt.Sprint(keys))
	return p
}

func (p *poller) open() (*source, error) {
	options := connector.SourceOptions{Writer: p.writer, Log: slog.New(slog.NewTextHandler(&p.logged, nil))}
	sources, err := p.reader.Open(p.t.Context(), options)
	if sources == nil {
		return nil, err
	}
	s := sources[0].(*source)
	if err != nil {
		check(p.t, s.Close())
		return nil, err
	}
	s.mostEvents, p.columns = p.mostEvents, record.Names(s.Columns())
	return s, nil
}

func (p *poller) freeze() (w connector.Window, _ error) {
	s, err := p.open()
	if err != nil {
		return w, err
	}
	defer s.Close()
	if !p.position.Started {
		p.position, err = s.Subscribe(p.t.Context())
	}
	if err != nil {
		return w, err
	}
	return s.Freeze(p.t.Context(), p.position)
}

// read reads a window as another process would.
func (p *poller) read(w connector.Window) (rows []string, _ error) {
	s, err := p.open()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Restrict(w, nil, nil)
	out := connector.NewEmitter(connector.NewBlock(len(s.Columns())), 0, func(block *connector.Block) (*connector.Block, error) {
		for row := range block.Len() {
			values := make([]string, block.Width())
			for i := range values {
				values[i] = block.Value(row, i).String()
			}
			rows = append(rows, strings.Join(values, "|"))
		}
		for _, flaw := range block.Flaws {
			p.flawed = append(p.flawed, p.columns[flaw.Column])
		}
		block.Reset()
		return block, nil
	})
	if err := s.Read(p.t.Context(), connector.Split{}, out); err != nil {
		return nil, err
	}
	check(p.t, out.Flush())
	confirmation, err := s.Confirm(p.t.Context(), []connector.Reading{{Rows: int64(len(rows))}})
	if confirmation.Doubt != "" {
		p.t.Error(confirmation.Doubt)
	}
	return rows, err
}

func (p *poller) poll() ([]string, error) {
	w, err := p.freeze()
	if err != nil {
		return nil, err
	}
	rows, err := p.read(w)
	if err == nil {
		p.position = w.To
	}
	return rows, err
}

// want polls once, and wants just these events.
func (p *poller) want(want ...string) *poller {
	p.t.Helper()
	got, err := p.poll()
	check(p.t, err)
	if !slices.Equal(got, want) {
		p.t.Fatalf("got the events %q, want %q", got, want)
	}
	return p
}

// fails wants an error with no event before it. A first poll may still pass over what comes before the fault.
func (p *poller) fails(texts ...string) error {
	p.t.Helper()
	rows, err := p.poll()
	if err == nil && rows == nil {
		rows, err = p.poll()
	}
	if rows != nil {
		p.t.Fatalf("got the events %q, want an error", rows)
	}
	wantError(p.t, err, texts...)
	return err
}

func (p *poller) wantLogged(text string) {
	p.t.Helper()
	if !strings.Contains(p.logged.String(), text) {
		p.t.Errorf("the log lacks %q:\n%s", text, &p.logged)
	}
}

func (p *poller) cursor() *cursor {
	c, err := cursorOf(p.position.Value)
	check(p.t, err)
	return c
}
