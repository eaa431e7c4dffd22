package follow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
)

// tableOf returns a table of integer columns, of which the first is its key.
func tableOf(name string, at stage, columns ...string) table {
	t := table{Target: name, Stage: at, Definition: connector.TableDefinition{Name: "shop." + name, Key: columns[:1]}}
	for _, c := range columns {
		t.Definition.Columns = append(t.Definition.Columns, connector.ColumnDefinition{Name: c, Type: "int"})
		t.Columns = append(t.Columns, column{Origin: c, Name: c})
	}
	return t
}

func childOf(parent string, t table) table {
	t.Definition.Cascades = []connector.Cascade{{Parent: "shop." + parent, Columns: []string{"up"}, ParentColumns: []string{"id"}}}
	return t
}

func TestAPlanCopiesOnlyTheTablesThatNeedIt(t *testing.T) {
	orders := func(f *facts) *table { return &f.chosen[0] }
	for name, c := range map[string]struct {
		alter func(*facts)
		// want has each table's stage, or a part of the error.
		want string
	}{
		"nothing new":      {func(*facts) {}, "[following following]"},
		"a new table":      {func(f *facts) { f.chosen = append(f.chosen, tableOf("new", "", "id")) }, "[following following copying]"},
		"a mirror":         {func(f *facts) { f.mirror = true }, "[copying copying]"},
		"a new column":     {func(f *facts) { *orders(f) = tableOf("orders", "", "id", "a", "c", "b") }, "[rechecking following]"},
		"a new partition":  {func(f *facts) { orders(f).Definition.Partitions = []string{"7"} }, "[rechecking following]"},
		"a copied parent":  {func(f *facts) { f.stored.Tables[0].Stage = copying }, "[copying copying]"},
		"a key made again": {func(f *facts) { f.chosen[1].Definition.KeyID = "2" }, "[following copying]"},
		"a copied child":   {func(f *facts) { f.stored.Tables[1].Stage = copying }, "[following copying]"},
		"an excluded table": {
			func(f *facts) { f.chosen, f.choice.Exclude = f.chosen[:1], []string{"lines"} }, "[following]",
		},
		"a mirror after any change": {
			func(f *facts) { *orders(f), f.mirror, f.uncovered = tableOf("orders", "", "id"), true, []int{1} }, "[copying copying]",
		},
		"a forgotten table":   {func(f *facts) { f.chosen = f.chosen[:1] }, "shop.lines is followed too"},
		"a dropped column":    {func(f *facts) { *orders(f) = tableOf("orders", "", "id", "a") }, "has lost its column b"},
		"a replaced column":   {func(f *facts) { orders(f).Definition.Columns[1].ID = "9" }, "has lost its column a"},
		"a moved column":      {func(f *facts) { *orders(f) = tableOf("orders", "", "id", "b", "a") }, "has moved its column b"},
		"another type":        {func(f *facts) { orders(f).Definition.Columns[1].Type = "text" }, "its column a from int to text"},
		"another key":         {func(f *facts) { orders(f).Definition.Key = []string{"a"} }, "has another key"},
		"a replaced table":    {func(f *facts) { orders(f).Definition.ID = "2" }, "has been made anew"},
		"another source":      {func(f *facts) { orders(f).Definition.Name = "old.orders" }, "cannot follow old.orders too"},
		"a dropped cascade":   {func(f *facts) { f.chosen[1].Definition.Cascades = nil }, "other foreign keys"},
		"an unpublished one":  {func(f *facts) { f.uncovered = []int{1} }, "shop.lines has been taken out of its publication"},
		"a key left out":      {func(f *facts) { orders(f).Columns = orders(f).Columns[1:] }, "that key cannot be left out"},
		"a parent left out":   {func(f *facts) { f.chosen, f.choice.Exclude = f.chosen[1:], []string{"orders"} }, "choose both tables"},
		"a finished follower": {func(f *facts) { f.stored.Finished, f.mirror = true, true }, "were cut over"},
	} {
		shop := func(at stage) []table {
			return []table{tableOf("orders", at, "id", "a", "b"), childOf("orders", tableOf("lines", at, "id", "up"))}
		}
		f := &facts{stored: &state{Tables: shop(following)}, chosen: shop(""), choice: new(connector.TableChoice)}
		c.alter(f)
		next, err := plan(f)
		got := fmt.Sprint(err)
		if err == nil {
			var stages []stage
			for _, planned := range next.Tables {
				stages = append(stages, planned.Stage)
			}
			got = fmt.Sprint(stages)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s gave %q; want %q", name, got, c.want)
		}
	}
}

func TestANewColumnGetsNoChangesUntilItHasBeenFilled(t *testing.T) {
	next, err := plan(&facts{
		stored: &state{Tables: []table{tableOf("t", following, "id", "a")}},
		chosen: []table{tableOf("t", "", "id", "new", "a")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := next.Tables[0].request().Columns; fmt.Sprint(got) != "[id a]" {
		t.Errorf("the log is asked for %v", got)
	}
}
