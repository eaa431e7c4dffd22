package histories

import (
	"fmt"
	"slices"
	"strings"
)

const (
	columns = "id, lane, seq, night, amount, made"
	null    = "NULL"
	// madeAt is every source row's time. A target holds it as text, in the job's format.
	madeAt = "2026-03-01 10:20:30"
)

// A row is the values of one, at either end.
type row struct {
	// table is which of its end's tables or source files it is in.
	table int
	id    string
	// lane is the column to split by, and seq the one that an incremental job follows.
	lane  string
	seq   int
	night int
	// amount is new for each version of a row, or else NULL, which a target table refuses.
	amount string
	made   string
}

func (r row) String() string {
	return fmt.Sprintf("%s,%s,%d,%d,%s,%s", r.id, r.lane, r.seq, r.night, r.amount, r.made)
}

func parseRow(table int, line string) (row, error) {
	r := row{table: table}
	var date, clock string
	_, err := fmt.Sscan(strings.ReplaceAll(line, ",", " "), &r.id, &r.lane, &r.seq, &r.night, &r.amount, &date, &clock)
	r.made = date + " " + clock
	return r, err
}

// A heldRow is a row with the number of the run that inserted it, which tells it from an equal row of another run.
type heldRow struct {
	row
	owner int
}

// The owners that are not runs.
const (
	unclaimed = 0
	stranger  = -1
)

func (r heldRow) String() string { return fmt.Sprintf("%s@%d", r.row, r.owner) }

func valuesOf(held []heldRow) []row {
	rows := make([]row, len(held))
	for i, r := range held {
		rows[i] = r.row
	}
	return rows
}

func ownedBy(owner int, held []heldRow) []row {
	return valuesOf(filter(held, func(r heldRow) bool { return r.owner == owner }))
}

func hasID(rows []row, id string) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return r.id == id })
}

// The functions below take a slice for a multiset.

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// withoutBy takes one item away for each of the others that has its identity.
func withoutBy[T any, K comparable](items, others []T, identity func(T) K) []T {
	counts := map[K]int{}
	for _, other := range others {
		counts[identity(other)]++
	}
	return filter(items, func(item T) bool {
		counts[identity(item)]--
		return counts[identity(item)] < 0
	})
}

func without[T comparable](items, others []T) []T {
	return withoutBy(items, others, func(item T) T { return item })
}

func common[T comparable](a, b []T) []T { return without(a, without(a, b)) }

func union[T comparable](a, b []T) []T { return slices.Concat(a, without(b, a)) }

func same[T comparable](a, b []T) bool { return len(a) == len(b) && len(without(a, b)) == 0 }
