// Package memory is a connector whose tables are in this process. The engine's tests run on it, and
// it is the smallest example of a connector that commits receipts with its rows. It is not in the binary.
package memory

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Database holds tables, and the records of the jobs that write to them. The zero value is empty.
type Database struct {
	// Fault, if set, is called at each step on each table, and any error that it returns is that step's.
	Fault func(step Step, table string) error
	// Child, if set, is a table that counts as having a foreign key.
	Child string

	mu     sync.Mutex
	tables map[string]*table
	jobs   map[string]*records
}

// A Step is a point at which a [Database] can be made to fail.
type Step string

// The steps. A failure at Committed is that of a commit which took effect, and whose answer was lost.
const (
	Read      Step = "read"
	Write     Step = "write"
	Commit    Step = "commit"
	Committed Step = "committed"
)

func (db *Database) fault(step Step, table string) error {
	if db.Fault == nil {
		return nil
	}
	return db.Fault(step, table)
}

// A Row has a value for each column.
type Row = []record.Value

// A table's rows are only ever appended to, or replaced all at once. So a slice of them is a snapshot.
type table struct {
	columns []record.Column
	rows    []Row
}

// key returns the place of the column that is marked as the key, or -1.
func (t *table) key() int {
	return slices.IndexFunc(t.columns, func(c record.Column) bool { return c.Key })
}

// Put creates or replaces a table. At most one of its columns is a key, and that one holds integers.
func (db *Database) Put(name string, columns []record.Column, rows []Row) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.tables == nil {
		db.tables = map[string]*table{}
	}
	db.tables[name] = &table{columns: columns, rows: slices.Clone(rows)}
}

// Rows returns what a table holds, in the order in which it was written.
func (db *Database) Rows(name string) []Row {
	t, _ := db.snapshot(name) // a missing table has no rows
	return slices.Clone(t.rows)
}

func (db *Database) snapshot(name string) (table, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	t := db.tables[name]
	if t == nil {
		return table{}, fmt.Errorf("%s: %w", name, connector.ErrNoTable)
	}
	return *t, nil
}

func sameRow(a, b Row) bool {
	return slices.EqualFunc(a, b, func(a, b record.Value) bool {
		return a.Kind == b.Kind && a.N == b.N && bytes.Equal(a.B, b.B)
	})
}
