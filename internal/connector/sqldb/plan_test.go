package sqldb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
)

func TestOnlyTablesInOrBelowACycleAreStaged(t *testing.T) {
	// 0 and 1 refer to each other, and 2 to them. 3 refers to 4, and 5 to itself.
	parents := [][]int{{1, 4}, {0}, {1}, {4}, nil, {5}}
	plans := make([]connector.TablePlan, len(parents))
	groupTables(plans, orderTables(plans, parents), parents)
	var got strings.Builder
	for _, plan := range plans {
		fmt.Fprintf(&got, "group %d after %v; ", plan.Group, plan.After)
	}
	want := "group 1 after [4]; group 1 after []; group 1 after []; group 0 after [4]; group 0 after []; group 6 after []; "
	if got.String() != want {
		t.Errorf("got  %s\nwant %s", &got, want)
	}
}

func TestTablesThatShareAChildAreSwitchedTogether(t *testing.T) {
	parents := [][]int{nil, nil, nil, {2, 0}}
	plans := make([]connector.TablePlan, len(parents))
	groupTables(plans, []int{0, 1, 2, 3}, parents)
	if got := [...]int{plans[0].Group, plans[1].Group, plans[2].Group, plans[3].Group}; got != [...]int{1, 2, 1, 1} {
		t.Errorf("the groups are %v", got)
	}
}
