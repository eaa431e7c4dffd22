package sqldb

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/test/property"
)

func TestRangesPickExactlyTheKeys(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var keys []int64
		next := rapid.SampledFrom([]int64{math.MinInt64, -500, 1 << 40}).Draw(t, "first")
		for range rapid.IntRange(1, 30).Draw(t, "runs") {
			for range rapid.SampledFrom([]int{1, 2, 50, 300}).Draw(t, "length") {
				keys, next = append(keys, next), next+1
			}
			next += rapid.SampledFrom([]int64{1, 3, 60, 1 << 50}).Draw(t, "gap")
		}
		keys = append(keys, math.MaxInt64)
		conditions, picked := integerRanges("k", keys)
		for _, condition := range conditions {
			var lo, hi int64
			if _, err := fmt.Sscanf(condition, "k BETWEEN %d AND %d", &lo, &hi); err != nil {
				t.Fatal(err)
			}
			_, list, _ := strings.Cut(strings.TrimSuffix(condition, ")"), " AND k NOT IN (")
			for key := lo; key <= hi; key++ {
				if !slices.Contains(strings.Split(list, ", "), fmt.Sprint(key)) {
					picked = append(picked, fmt.Sprint(key))
				}
			}
		}
		want := strings.Fields(strings.Trim(fmt.Sprint(keys), "[]"))
		slices.Sort(want)
		if !slices.Equal(slices.Sorted(slices.Values(picked)), want) {
			t.Fatalf("%d keys are picked, of %d", len(picked), len(want))
		}
	})
}
