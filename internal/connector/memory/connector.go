package memory

import (
	"context"
	"crypto/rand"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Connector returns one with the plugins memoryreader and memorywriter, for the tables of a database.
func Connector(db *Database) connector.Connector {
	return connector.Connector{Plugins: []connector.Plugin{{
		Names:      []string{"memory"},
		ReaderKeys: config.Keys{tableKey, incrementKey},
		WriterKeys: config.Keys{tableKey, truncateKey},
		ParseReader: func(n config.Node, _ connector.Settings) connector.Reader {
			r := &Reader{DB: db}
			for _, name := range n.Get("table").Phrases() {
				r.Tables = append(r.Tables, name.Text)
			}
			if column := n.Get("increColumn"); column.Set() {
				r.Increment = &connector.Increment{Column: column.Phrase()}
			}
			return r
		},
		ParseWriter: func(n config.Node, _ connector.ReaderInfo) connector.Writer {
			w := &Writer{DB: db, Truncate: n.Get("truncate").Bool()}
			for _, name := range n.Get("table").Phrases() {
				w.Tables = append(w.Tables, name.Text)
			}
			return w
		},
	}}}
}

var (
	tableKey     = config.Key{Name: "table", Required: true, Example: `["orders"]`, Help: "A table, or a list of them."}
	incrementKey = config.Key{Name: "increColumn", Help: "A column of growing integers, which makes the job incremental."}
	truncateKey  = config.Key{Name: "truncate", Default: "false", Help: "If it is true, each table is emptied first."}
)

// A Reader reads some tables whole.
type Reader struct {
	DB        *Database
	Tables    []string
	Increment *connector.Increment
}

// Info implements [connector.Reader].
func (r *Reader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{Sources: len(r.Tables), Increment: r.Increment}
	info.Identity.Add("memory", r.Tables...)
	if r.Increment != nil {
		info.Identity.Add("increment", r.Increment.Column.Text)
	}
	return info
}

// Open implements [connector.Reader].
func (r *Reader) Open(_ context.Context, options connector.SourceOptions) (sources []connector.Source, _ error) {
	for _, name := range r.Tables {
		s, err := openSource(r.DB, name)
		if err == nil && options.Increment != nil {
			s.growing, err = config.FindColumn(record.Names(s.columns), options.Increment.Column)
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, s)
	}
	return sources, nil
}

// A Writer inserts into some tables, and creates any that is missing.
type Writer struct {
	DB     *Database
	Tables []string
	// Truncate and Deletes stand for preSql. The first removes every row, and the second those that it approves.
	Truncate bool
	Deletes  func(Row) bool
}

// Info implements [connector.Writer].
func (w *Writer) Info() connector.WriterInfo {
	removes := w.Truncate || w.Deletes != nil
	info := connector.WriterInfo{
		Effects:    connector.Effects{Commit: connector.Transactional, PreSQL: removes, Deletes: removes, Empties: w.Truncate},
		Repairable: true,
	}
	info.Identity.Add("memory", w.Tables...)
	return info
}

// Open implements [connector.Writer].
func (w *Writer) Open(_ context.Context, options connector.TargetOptions) (targets []connector.Target, _ error) {
	state := &stateStore{db: w.DB, key: options.Key, token: rand.Text()}
	for _, name := range w.Tables {
		targets = append(targets, &target{db: w.DB, name: name, writer: w, state: state})
	}
	return targets, nil
}
