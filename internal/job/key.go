package job

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
)

// Key hashes what decides a job's rows, and some more parts, into 32 hex digits. It leaves
// out credentials, tuning, hooks and startLocation. Runs and positions are found by it, so
// what it takes in must never change.
func (j *Job) Key(more ...string) string {
	k := keyer{sha256.New()}
	switch r := j.Reader.(type) {
	case *DatabaseReader:
		k.connections(r.Connections)
		k.add("where", r.Where.Text)
		for _, column := range r.Columns {
			k.add("column", column.Text)
			if column.Constant != nil {
				k.add("constant", *column.Constant)
			}
		}
		if r.Increment != nil {
			k.add("increment", r.Increment.Column.Text)
		}
	case *FileReader:
		// As written, since a retry may be given the same files in another folder.
		k.store(&r.Store)
		k.phrases("path", r.Paths)
		for _, filter := range []*regexp.Regexp{r.NameFilter, r.PathFilter} {
			if filter != nil {
				k.add("filter", filter.String())
			}
		}
		for _, column := range r.Columns {
			k.add("field", fmt.Sprint(max(column.Index, 0)))
			if column.Constant != nil {
				k.add("constant", column.Constant.String())
			} else if r.FileFormat != Delimited || column.Partition {
				k.add("name", column.Name)
			}
		}
	case *StreamReader:
		k.add("stream", fmt.Sprint(r.Counts))
		for _, column := range r.Columns {
			k.add("column", column.Name, column.Kind.String(), fmt.Sprint(column.Counter, column.Min, column.Max))
			if column.Constant != nil {
				k.add("constant", column.Constant.String())
			}
		}
	}
	for _, t := range j.Transformers {
		k.add("transformer", append([]string{t.Name.Text}, t.Paras...)...)
		for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
			k.add("parameter", name, t.Parameters[name].Text)
		}
	}
	k.add("writer")
	switch w := j.Writer.(type) {
	case *DatabaseWriter:
		k.connections(w.Connections)
		k.phrases("column", w.Columns)
	case *FileWriter:
		folder := w.Folder
		k.store(&w.Store)
		if w.Store.Protocol == Disk {
			folder = absolute(folder)
		}
		k.add("files", folder, w.Name, w.Suffix)
	}
	k.add("more", more...)
	return hex.EncodeToString(k.Sum(nil)[:16])
}

// Login hashes what, beyond the key, can decide which tables a job's names mean: its accounts and sessions.
func (j *Job) Login() string {
	var connections []Connection
	if r, ok := j.Reader.(*DatabaseReader); ok {
		connections = append(connections, r.Connections...)
	}
	if w, ok := j.Writer.(*DatabaseWriter); ok {
		connections = append(connections, w.Connections...)
	}
	k := keyer{sha256.New()}
	for _, c := range connections {
		k.add("account", c.Servers[0].User, c.Servers[0].Options)
		k.phrases("session", c.Servers[0].Session)
	}
	return hex.EncodeToString(k.Sum(nil)[:8])
}

type keyer struct{ hash.Hash }

func (k keyer) add(label string, texts ...string) {
	fmt.Fprintf(k, "%s %d\n", label, len(texts))
	for _, text := range texts {
		fmt.Fprintf(k, "%d:%s\n", len(text), text)
	}
}

func (k keyer) phrases(label string, phrases []Phrase) {
	for _, phrase := range phrases {
		k.add(label, phrase.Text)
	}
}

func (k keyer) store(s *Store) {
	if s.Protocol != Disk {
		k.add("store", s.String(), s.Endpoint)
	}
}

func (k keyer) connections(connections []Connection) {
	for _, c := range connections {
		for _, server := range c.Servers {
			if server.Engine == SQLite {
				server.Database = absolute(server.Database)
			}
			k.add("server", append([]string{string(server.Engine), server.Database, server.SearchPath}, server.Hosts...)...)
		}
		k.add("schema", c.Schema)
		k.phrases("table", c.Tables)
		k.phrases("query", c.Queries)
	}
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
