package connector

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var listed = []ListedTable{
	{"public", "orders", true}, {"public", "order_items", true}, {"public", "tmp_1", true}, {"public", "a.b/c", true},
	{"sales", "orders", false}, {"sales", "tmp_2", false},
}

func TestPatternsPickTables(t *testing.T) {
	for _, c := range []struct{ patterns, exclude, want string }{
		{"*", "", "public.orders public.order_items public.tmp_1 public.a.b/c"},
		{"order*", "", "public.orders public.order_items"},
		{"sales.*", "", "sales.orders sales.tmp_2"},
		{"*.orders", "", "public.orders sales.orders"},
		{"a.b/?", "", "public.a.b/c"},
		{"*.*", "tmp_* a.* public.order*", "sales.orders"},
		{"orders orders", "", "public.orders"},
		{"Orders", "", `no table matches the pattern "Orders"`},
		{"* tmp_2", "", `no table matches the pattern "tmp_2"`},
		{"tmp_*", "tmp_1", "--exclude leaves none of the tables that match tmp_*"},
	} {
		choice := TableChoice{Patterns: strings.Fields(c.patterns), Exclude: strings.Fields(c.exclude)}
		picked, err := choice.Pick(listed)
		var got []string
		for _, table := range picked {
			got = append(got, table.Schema+"."+table.Name)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q less %q gave %q, want %q", c.patterns, c.exclude, got, c.want)
		}
	}
}

func TestAChoiceOfTablesHasALimit(t *testing.T) {
	many := make([]ListedTable, MaxTables+1)
	for i := range many {
		many[i] = ListedTable{Name: fmt.Sprint("t", i), Current: true}
	}
	choice := TableChoice{Patterns: []string{"*"}}
	if _, err := choice.Pick(many[:MaxTables]); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := choice.Pick(many); err == nil {
		t.Error("a table past the limit was taken")
	}
}

func TestAMistypedPatternIsNoticed(t *testing.T) {
	choice := TableChoice{Patterns: []string{"*"}, Exclude: []string{"tmp_*", "temp_*"}}
	if idle := choice.IdleExclusions(listed); !slices.Equal(idle, []string{"temp_*"}) {
		t.Errorf("the exclusions that match nothing are %q", idle)
	}
	choice.Exclude = []string{"[a"}
	if choice.Check() == nil {
		t.Error("an open bracket was taken")
	}
}

func TestColumnsArePickedAndRenamed(t *testing.T) {
	names := []string{"id", "Note", "note", "a=b"}
	for _, c := range []struct{ keep, exclude, want string }{
		{"", "", "[{0 id} {1 Note} {2 note} {3 a=b}]"},
		{"note ID", "", "[{2 note} {0 id}]"},
		{"key=id a=b", "", "[{0 key} {3 a=b}]"},
		{"", "t.note other.id", "[{0 id} {3 a=b}]"},
		{"key=id note", "id", "[{2 note}]"},
		{"=id", "", "--columns names =id"},
		{"key=missing", "", "--columns names key=missing"},
		{"id", "id", "--exclude-columns leaves no column of t"},
	} {
		choice := ColumnChoice{Keep: strings.Fields(c.keep), Exclude: strings.Fields(c.exclude)}
		chosen, err := choice.Apply("t", names)
		got := fmt.Sprint(chosen)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%q less %q gave %s, want %s", c.keep, c.exclude, got, c.want)
		}
	}
}

func TestAnExcludedColumnMustBeInSomeTable(t *testing.T) {
	columnsOf := map[string][]string{"users": {"id", "password"}, "orders": {"id"}}
	for entry, known := range map[string]bool{"password": true, "users.PASSWORD": true, "orders.password": false, "pasword": false} {
		choice := ColumnChoice{Exclude: []string{entry}}
		if err := choice.CheckExclusions(columnsOf); (err == nil) != known {
			t.Errorf("%s gave the error %v", entry, err)
		}
	}
}
