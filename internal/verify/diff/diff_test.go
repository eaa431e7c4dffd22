package diff

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	groupRows = 3
	os.Exit(m.Run())
}

type pair [2]int64

// A table gives its next state to each scan, and stays in the last.
type table struct {
	states     [][]pair
	searchable bool
	scans      int
	fault      error
}

func (t *table) parts(keep func(pair) bool) (parts []Part) {
	rows := t.states[0]
	if len(t.states) > 1 {
		t.states = t.states[1:]
	}
	for some := range slices.Chunk(append(slices.Clone(rows), pair{-1}), 7) {
		parts = append(parts, func(_ context.Context, see func(record.Rows, string) error) error {
			batch := record.NewBatch(2)
			for _, row := range some {
				if row[0] >= 0 && keep(row) {
					batch.Append(record.IntValue(row[0]))
					batch.Append(record.IntValue(row[1]))
				}
			}
			return errors.Join(see(batch.Rows(0, batch.Len()), ""), t.fault)
		})
	}
	return parts
}

func (t *table) Scan(context.Context) ([]Part, error) {
	t.scans++
	return t.parts(func(pair) bool { return true }), nil
}

func (t *table) Search(_ context.Context, _ []int, keys record.Rows) ([]Part, error) {
	if !t.searchable {
		return nil, nil
	}
	wanted := map[int64]bool{}
	for row := range keys.Len() {
		wanted[keys.Value(row, 0).N] = true
	}
	return t.parts(func(row pair) bool { return wanted[row[0]] }), nil
}

func comparing(source, target *table, key []int) *Comparison {
	return &Comparison{
		Source:   source,
		Target:   target,
		Columns:  make([]record.Column, 2),
		Omit:     make([]bool, 2),
		Key:      key,
		Channels: 2,
		Excused:  func() bool { return true },
	}
}

func holding(states ...[]pair) *table { return &table{states: states, searchable: true} }

func run(t interface {
	Fatal(...any)
	Cleanup(func())
}, c *Comparison) (r *Result, all []*Difference) {
	r, err := c.Run(context.Background())
	if err == nil {
		t.Cleanup(func() { _ = r.Close() })
		err = r.Each(context.Background(), func(d *Difference) error {
			all = append(all, d)
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return r, all
}

func TestTheDifferencesAreJustThoseThatMakeTheSidesEqual(t *testing.T) {
	rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) pair {
		return pair{rapid.Int64Range(0, 12).Draw(t, "key"), rapid.Int64Range(0, 2).Draw(t, "value")}
	}), 0, 40)
	rapid.Check(t, func(t *rapid.T) {
		source, target := rows.Draw(t, "source"), rows.Draw(t, "target")
		to := &table{states: [][]pair{target}, searchable: rapid.Bool().Draw(t, "searchable")}
		r, all := run(t, comparing(holding(source), to, rapid.SampledFrom([][]int{nil, {0}}).Draw(t, "key")))
		want, got := map[pair]int{}, map[pair]int{}
		for _, row := range source {
			want[row]++
		}
		for _, row := range target {
			want[row]--
		}
		maps.DeleteFunc(want, func(_ pair, surplus int) bool { return surplus == 0 })
		sides, surplus := 0, 0
		for _, d := range all {
			for sign, row := range map[int][]record.Value{1: d.Source, -1: d.Target} {
				if row != nil {
					got[pair{row[0].N, row[1].N}] += sign
					sides++
				}
			}
			if d.Kind == Changed && (d.Source[0].N != d.Target[0].N || !slices.Equal(d.Columns, []int{1})) {
				t.Errorf("%+v", d)
			}
		}
		for _, n := range want {
			surplus += max(n, -n)
		}
		if !maps.Equal(got, want) || sides != surplus || r.Differences() != int64(len(all)) || r.Unsettled != 0 {
			t.Errorf("got %v in %d rows with %+v, want %v", got, sides, r.Counts, want)
		}
	})
}

func TestWhatIsReported(t *testing.T) {
	one, two, three := []pair{{1, 1}}, []pair{{1, 2}}, []pair{{1, 3}}
	for name, c := range map[string]struct {
		source, target *table
		winner         Winner
		scope          Scope
		want           string
	}{
		"the target catches up": {source: holding(two), target: holding(one, two), want: "0 0 0, 0 0 0"},
		"a row keeps changing":  {source: holding(two, three), target: holding(one, two), want: "0 0 0, 0 0 1"},
		"the last wins":         {source: holding([]pair{{1, 1}, {1, 2}}), target: holding(two), winner: Last, want: "0 0 0, 0 0 0"},
		"the first has won":     {source: holding([]pair{{1, 1}, {1, 2}}), target: holding(one), winner: Last, want: "0 0 1, 0 0 0"},
		"the first wins":        {source: holding([]pair{{1, 1}, {1, 2}}), target: holding(one), winner: First, want: "0 0 0, 0 0 0"},
		"others' rows":          {source: holding(one), target: holding([]pair{{1, 1}, {1, 1}, {2, 1}}), scope: Keys, want: "0 1 0, 1 0 0"},
		"others' like rows": {
			source: holding(one),
			target: holding([]pair{{1, 1}, {1, 1}, {2, 1}}),
			scope:  Shared,
			want:   "0 0 0, 1 1 0",
		},
	} {
		plan := comparing(c.source, c.target, []int{0})
		plan.Winner, plan.Scope = c.winner, c.scope
		if r, _ := run(t, plan); fmt.Sprintf("%d %d %d, %d %d %d",
			r.Missing, r.Extra, r.Changed, r.Others, r.Doubtful, r.Unsettled) != c.want {
			t.Errorf("%s: got %+v, want %s", name, r.Counts, c.want)
		}
	}
}

func TestFewDifferencesCostOneScanAndManyAreAllGiven(t *testing.T) {
	groupRows = 500
	defer func() { groupRows = 3 }()
	rows := make([]pair, mostSorted+100)
	for i := range rows {
		rows[i] = pair{int64(i), 0}
	}
	source := holding(rows)
	if _, all := run(t, comparing(source, holding(rows[10:]), []int{0})); len(all) != 10 || all[9].Source[0].N != 9 || source.scans != 1 {
		t.Errorf("%d differences in %d scans", len(all), source.scans)
	}
	if _, all := run(t, comparing(source, holding(nil), []int{0})); len(all) != len(rows) {
		t.Errorf("%d differences, want %d", len(all), len(rows))
	}
}

func TestEachKindIsGivenWholeAmongAGreatManyOfAnother(t *testing.T) {
	groupRows = 500
	defer func() { groupRows = 3 }()
	var source []pair
	for key := range int64(mostSorted + 10) {
		source = append(source, pair{key, 0})
	}
	r, _ := run(t, comparing(holding(source), holding([]pair{{1, 7}, {2, 7}, {1e9, 0}}), []int{0}))
	for kind, want := range map[Kind]int{Missing: len(source) - 2, Changed: 2, Extra: 1} {
		given := map[Kind]int{}
		err := r.EachOf(t.Context(), []Kind{kind}, func(d *Difference) error {
			given[d.Kind]++
			return nil
		})
		if err != nil || !maps.Equal(given, map[Kind]int{kind: want}) {
			t.Errorf("asked for the %d %s rows, it gave %v, %v", want, kind, given, err)
		}
	}
}

func TestASideThatBreaksOffIsNoResult(t *testing.T) {
	broken := &table{states: [][]pair{nil}, fault: errors.New("cut")}
	if _, err := comparing(holding(nil), broken, nil).Run(t.Context()); !errors.Is(err, broken.fault) {
		t.Errorf("got %v", err)
	}
}
