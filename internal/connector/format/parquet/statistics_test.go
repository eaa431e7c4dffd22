package parquet

import (
	"bytes"
	"math/bits"
	"testing"

	meta "github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/test/property"
)

func TestBoundsOfTextHoldInEveryOrderThatAReaderUses(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("az\x7fé张\uffff😀\U0010ffff")), 0, 80, -1)
	property.Check(t, func(t *rapid.T) {
		s, prefix := newSummary(meta.ByteArray), text.Draw(t, "prefix")
		s.nulls = rapid.Int64Range(0, 1).Draw(t, "nulls")
		values := rapid.SliceOfN(text, 1, 4).Draw(t, "values")
		for _, value := range values {
			s.add([]byte(prefix + value))
		}
		got := s.statistics(int64(len(values)) + s.nulls)
		if got.Valid && s.nulls > 0 && !got.V.LegacyMost.Valid {
			t.Fatal("there is a count of NULLs without the legacy bounds")
		}
		for _, value := range values {
			within := func(least, most string, compare func(a, b []byte) int) bool {
				return compare([]byte(least), []byte(prefix+value)) <= 0 && compare([]byte(prefix+value), []byte(most)) <= 0
			}
			if b := got.V; b.Most.Valid && !within(b.Least.V, b.Most.V, bytes.Compare) ||
				b.LegacyMost.Valid && !within(b.LegacyLeast.V, b.LegacyMost.V, compareSigned) {
				t.Fatalf("%q is outside %+v", prefix+value, b)
			}
		}
	})
}

func TestNumbersReadBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		most := rapid.Uint32Range(1, 1<<21).Draw(t, "most")
		var want []uint32
		for _, n := range rapid.SliceOf(rapid.Uint32Range(0, most)).Draw(t, "numbers") {
			for range rapid.SampledFrom([]int{1, 1, 7, 8, 41}).Draw(t, "times") {
				want = append(want, n)
			}
		}
		r := runs{data: appendRuns(nil, want, bits.Len32(most)), width: bits.Len32(most)}
		for i := range want {
			if got, ok := r.next(); !ok || got != uint64(want[i]) {
				t.Fatalf("number %d is %d, want %d", i, got, want[i])
			}
		}
	})
}

func TestAKeyOfAFooterNeedsNoValue(t *testing.T) {
	var decoded keyValue
	if _, err := decode([]byte{0x18, 1, 'k', 0}, &decoded); err != nil || decoded.Key != "k" {
		t.Errorf("%+v, %v", decoded, err)
	}
}
