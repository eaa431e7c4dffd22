package sqldb

import (
	"slices"
	"testing"
)

func TestLikeRowsAreToldApartByTheirOtherColumns(t *testing.T) {
	// Each row has the steady mark 1, then a date's, and then that of a value which differs at each reading.
	for name, c := range map[string]struct {
		stored []uint64
		rows   [][]uint64
		want   []bool
	}{
		"a late row comes first": {[]uint64{1, 20, 90}, [][]uint64{{1, 10, 91}, {1, 20, 92}}, []bool{false, true}},
		"a late row repeats one": {
			[]uint64{1, 20, 90, 1, 30, 91}, [][]uint64{{1, 20, 92}, {1, 20, 93}, {1, 30, 94}},
			[]bool{true, false, true},
		},
		"only first marks stored":  {[]uint64{1}, [][]uint64{{1, 10, 91}, {1, 20, 92}}, []bool{true, false}},
		"another row is unrelated": {[]uint64{1, 20, 90}, [][]uint64{{2, 21, 91}, {1, 20, 92}}, []bool{false, true}},
	} {
		r := newMarkSet(c.stored)
		found := markGroups{}
		for _, marks := range c.rows {
			found.add(r, marks)
		}
		r.assign(found)
		var got []bool
		for _, marks := range c.rows {
			got = append(got, r.take(marks))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the rows taken for old are %v, want %v", name, got, c.want)
		}
	}
}
