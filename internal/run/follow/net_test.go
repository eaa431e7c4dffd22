package follow

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/test/property"
)

// A modelRow is an id, a small value and a large one, which an update may leave out.
type modelRow [3]int64

const largeColumn = 2

// A modelTable takes changes as a server does, and fails the test on one that a server would refuse.
type modelTable struct {
	t     *rapid.T
	keyed bool
	rows  []modelRow
}

func (m *modelTable) find(row modelRow) int {
	return slices.IndexFunc(m.rows, func(other modelRow) bool { return other == row || m.keyed && other[0] == row[0] })
}

func (m *modelTable) take(row modelRow) modelRow {
	at := m.find(row)
	if at < 0 {
		m.t.Fatalf("the row %v is not among %v", row, m.rows)
	}
	found := m.rows[at]
	m.rows = slices.Delete(m.rows, at, at+1)
	return found
}

func (m *modelTable) put(row modelRow) {
	if m.keyed && m.find(row) >= 0 {
		m.t.Fatalf("the key of %v is taken in %v", row, m.rows)
	}
	m.rows = append(m.rows, row)
}

func (m *modelTable) apply(net *connector.NetChanges) {
	all := []int{0, 1, 2}
	for _, edit := range net.Edits {
		old, row := m.take(modelRowOf(edit.Before)), modelRowOf(edit.After)
		for _, column := range edit.Unchanged {
			row[column] = old[column]
		}
		m.put(row)
	}
	for i := range net.Removed.Len() {
		m.take(modelRowOf(net.Removed.Pick(i, all)))
	}
	for i := range net.Added.Len() {
		m.put(modelRowOf(net.Added.Pick(i, all)))
	}
}

func (m *modelTable) sorted() string {
	return fmt.Sprint(slices.SortedFunc(slices.Values(m.rows), func(a, b modelRow) int { return slices.Compare(a[:], b[:]) }))
}

func modelRowOf(values []record.Value) modelRow {
	return modelRow{values[0].N, values[1].N, values[2].N}
}

// change makes a random one, and returns it as the log would tell it. It returns false if the table does not allow it.
func (m *modelTable) change(r *route) (pendingChange, bool) {
	hold := func(row modelRow) int {
		for _, n := range row {
			r.rows.Append(record.IntValue(n))
		}
		return r.rows.Len() - 1
	}
	small := rapid.Int64Range(0, 3)
	row := modelRow{small.Draw(m.t, "id"), small.Draw(m.t, "value") / 2, small.Draw(m.t, "large") / 2}
	c := pendingChange{before: connector.NoRow, after: connector.NoRow}
	c.kind = rapid.SampledFrom([]connector.ChangeKind{connector.Insert, connector.Update, connector.Delete}).Draw(m.t, "kind")
	if c.kind != connector.Insert && len(m.rows) == 0 {
		return c, false
	}
	var old modelRow
	if c.kind != connector.Insert {
		old = rapid.SampledFrom(m.rows).Draw(m.t, "old")
	}
	keepsKey := c.kind == connector.Update && old[0] == row[0]
	if m.keyed && c.kind != connector.Delete && !keepsKey && m.find(row) >= 0 {
		return c, false
	}
	if c.kind != connector.Insert {
		c.before = hold(m.take(old))
	}
	if c.kind == connector.Delete {
		return c, true
	}
	logged := row
	if m.keyed && c.kind == connector.Update && rapid.Bool().Draw(m.t, "unchanged") {
		c.unchanged, row[largeColumn], logged[largeColumn] = []int{largeColumn}, old[largeColumn], -1
	}
	c.after = hold(logged)
	m.put(row)
	return c, true
}

type modelTx struct {
	connector.ChangeTx
	table *modelTable
}

func (tx modelTx) Apply(_ context.Context, _ int, changes *connector.NetChanges) (int64, error) {
	tx.table.apply(changes)
	return 0, nil
}

func TestNettedChangesLeaveTheRowsThatTheyWouldOneByOne(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		source := &modelTable{t: t, keyed: rapid.Bool().Draw(t, "keyed")}
		target := &modelTable{t: t, keyed: source.keyed}
		columns := slices.Repeat([]record.Column{{Type: record.Type{Kind: record.Int}}}, len(modelRow{}))
		table := connector.ReplicaTable{Columns: columns}
		if source.keyed {
			table.Key = []int{0}
		}
		info := connector.ReplicaInfo{Columns: columns, Computed: make([]bool, len(columns)), Wider: rapid.Bool().Draw(t, "wider")}
		r := newRoute(0, "t", table, info, record.CastOptions{})
		a := &applier{tx: modelTx{table: target}}
		for range 3 {
			var changes []pendingChange
			for range rapid.IntRange(0, 20).Draw(t, "changes") {
				if c, ok := source.change(r); ok {
					changes = append(changes, c)
				}
			}
			if err := a.write(t.Context(), r, changes); err != nil {
				t.Fatal(err)
			}
			if got, want := target.sorted(), source.sorted(); got != want {
				t.Fatalf("the target has %s, and the source %s", got, want)
			}
		}
	})
}
