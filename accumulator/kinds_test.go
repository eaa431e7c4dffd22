package accumulator_test

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/test/property"
)

// A sample is one value in each of the forms that the kinds take.
type sample struct {
	n       int64
	numeral accumulator.Numeral
}

func sampleOf(n int64) sample {
	return sample{n, accumulator.Numeral(big.NewRat(n, 100).FloatString(2))}
}

type kind struct {
	empty accumulator.Accumulator
	add   func(accumulator.Accumulator, sample)
	// state is the binary form after adding -250, 1999 and 1999, which every release must read.
	state, result string
}

func kindOf[A accumulator.Accumulator](empty A, add func(A, sample), state, result string) kind {
	return kind{empty, func(a accumulator.Accumulator, s sample) { add(a.(A), s) }, state, result}
}

var kinds = []kind{
	kindOf(new(accumulator.Long), func(a *accumulator.Long, s sample) { a.Add(s.n) }, "AAAAAAAAAAAAAAAAAAAOpA==", `3748`),
	kindOf(new(accumulator.Double), func(a *accumulator.Double, s sample) { a.Add(float64(s.n) / 4) }, "QI1IAAAAAAAAAAAAAAAAAA==", `937`),
	kindOf(new(accumulator.Decimal), func(a *accumulator.Decimal, s sample) { _ = a.Add(s.numeral) }, "MzcuNDg=", `"37.48"`),
	kindOf(new(accumulator.Average), func(a *accumulator.Average, s sample) {
		_ = a.AddDecimal(s.numeral)
	}, "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAzM3LjQ4", `"12.493333333333333333"`),
	kindOf(new(accumulator.Min[int64]), func(a *accumulator.Min[int64], s sample) { a.Add(s.n) }, "/////////wY=", `-250`),
	kindOf(new(accumulator.Max[float64]), func(a *accumulator.Max[float64], s sample) { a.Add(float64(s.n) / 4) },
		"QH88AAAAAAA=", `499.75`),
	kindOf(new(accumulator.Min[accumulator.Numeral]),
		func(a *accumulator.Min[accumulator.Numeral], s sample) { a.Add(s.numeral) }, "AAAAAAAAAAAtMi41MA==", `"-2.50"`),
	kindOf(new(accumulator.Max[string]), func(a *accumulator.Max[string], s sample) { a.Add(string(s.numeral)) },
		"AAAAAAAAAAAxOS45OQ==", `"19.99"`),
	kindOf(new(accumulator.Max[accumulator.Ranked]), func(a *accumulator.Max[accumulator.Ranked], s sample) {
		a.Add(accumulator.Ranked{Rank: -s.n, Text: string(s.numeral)})
	}, "AAAAAAAAAPotMi41MA==", `"-2.50"`),
	kindOf(new(accumulator.Histogram), func(a *accumulator.Histogram, s sample) { a.Add(string(s.numeral)) },
		"AAEFLTIuNTACBTE5Ljk5", `{"-2.50":1,"19.99":2}`),
	kindOf(new(accumulator.List), func(a *accumulator.List, _ sample) { a.Add("x") }, "AAEBeAEBeAEBeA==", `["x","x","x"]`),
	kindOf(new(accumulator.Distinct), func(a *accumulator.Distinct, s sample) { a.Add(string(s.numeral)) },
		"aDE4QYYmaTkekmw1FUR2e30=", `2`),
	kindOf(new(accumulator.Quantiles), func(a *accumulator.Quantiles, s sample) { a.Add(float64(s.n)) },
		"cwUB8AsDBwHQCAI=", `{"p25":-250.9,"p50":2008,"p75":2008,"p90":2008,"p95":2008,"p99":2008}`),
}

func result(a accumulator.Accumulator) string { return string(must(a.MarshalJSON())) }

// stored passes an accumulator through an encoded snapshot.
func stored(a accumulator.Accumulator) accumulator.Accumulator {
	var r accumulator.Registry
	must(accumulator.Register(&r, accumulator.User, "a", a))
	back, _ := accumulator.Get[accumulator.Accumulator](must(accumulator.DecodeSnapshot(must(r.Snapshot(accumulator.Tag{}).
		MarshalBinary()))), accumulator.User, "a")
	return back
}

// The runs are long enough to pass the bounds of lists and histograms, and to start sketches.
func TestHowRowsAreSplitNeverShows(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.empty.Kind(), func(t *testing.T) {
			property.Check(t, func(t *rapid.T) {
				whole, parts := k.empty.Clone(), []accumulator.Accumulator{k.empty.Clone()}
				for range rapid.IntRange(0, 4).Draw(t, "parts") {
					part, first := k.empty.Clone(), rapid.Int64Range(-3000, 3000).Draw(t, "first")
					for n := range rapid.SampledFrom([]int64{0, 1, 1, 3, 3, 20, 20, 1100}).Draw(t, "rows") {
						s := sampleOf(first + n)
						k.add(whole, s)
						k.add(part, s)
					}
					parts = append(parts, part)
				}
				merged := k.empty.Clone()
				for _, part := range rapid.Permutation(parts).Draw(t, "order") {
					if err := merged.Merge(stored(part)); err != nil {
						t.Fatal(err)
					}
				}
				clone := merged.Clone()
				k.add(merged, sampleOf(1e6))
				merged.Reset()
				if result(clone) != result(whole) || result(merged) != result(k.empty) {
					t.Fatalf("merged %.200s\n whole %.200s\n reset %.200s", result(clone), result(whole), result(merged))
				}
			})
		})
	}
}

func TestEveryKindReadsItsFirstStoredForm(t *testing.T) {
	for _, k := range kinds {
		fresh, old := k.empty.Clone(), k.empty.Clone()
		for _, n := range []int64{-250, 1999, 1999} {
			k.add(fresh, sampleOf(n))
		}
		state, _ := base64.StdEncoding.DecodeString(k.state)
		if err := old.UnmarshalBinary(state); err != nil || result(old) != k.result || result(fresh) != k.result {
			t.Errorf("%s: stored %s, %v; fresh %s; want %s", k.empty.Kind(), result(old), err, result(fresh), k.result)
		}
		if k.empty.Clone().UnmarshalBinary([]byte{0xff}) == nil || k.empty.Clone().Merge(new(accumulator.Fingerprint)) == nil {
			t.Errorf("%s takes a damaged state or another kind", k.empty.Kind())
		}
	}
}

var numerals = rapid.StringMatching(`[-+]?[0-9]{1,45}(\.[0-9]{1,45})?|-?0(\.0{1,3})?|1\.50{0,2}`)

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var sum accumulator.Decimal
		want, previous := new(big.Rat), "0"
		for _, text := range rapid.SliceOf(numerals).Draw(t, "numerals") {
			if got := accumulator.Numeral(text).Compare(accumulator.Numeral(previous)); got != rat(text).Cmp(rat(previous)) {
				t.Fatalf("%s against %s is %d", text, previous, got)
			}
			if err := sum.Add(accumulator.Numeral(text)); err != nil || rat(sum.String()).Cmp(want.Add(want, rat(text))) != 0 {
				t.Fatalf("the sum is %s, want %s; %v", &sum, want.FloatString(45), err)
			}
			previous = text
		}
	})
}

func TestNumbersThatAreNotFinite(t *testing.T) {
	for terms, want := range map[string]string{
		"1.5 NaN":              `"NaN" "NaN" "1.5" "NaN"`,
		"Infinity -7":          `"Infinity" "Infinity" "-7" "Infinity"`,
		"-Infinity Infinity 0": `"NaN" "NaN" "-Infinity" "Infinity"`,
	} {
		var decimal accumulator.Decimal
		var double accumulator.Double
		var least accumulator.Min[accumulator.Numeral]
		var greatest accumulator.Max[float64]
		for term := range strings.FieldsSeq(terms) {
			_ = decimal.Add(accumulator.Numeral(term))
			double.Add(must(strconv.ParseFloat(term, 64)))
			least.Add(accumulator.Numeral(term))
			greatest.Add(must(strconv.ParseFloat(term, 64)))
		}
		if got := strings.Join([]string{result(stored(&decimal)), result(stored(&double)), result(&least), result(stored(&greatest))},
			" "); got != want {
			t.Errorf("%s: got %s, want %s", terms, got, want)
		}
	}
	for _, text := range []accumulator.Numeral{"", "-", ".", "1e5", "1.2.3", " 1", "nan"} {
		if sum := new(accumulator.Decimal); sum.Add(text) == nil || sum.String() != "0" {
			t.Errorf("%q was added", text)
		}
	}
}

func TestADoubleKeepsWhatRoundingWouldLose(t *testing.T) {
	var sum accumulator.Double
	for _, f := range []float64{1, 1e100, 1, -1e100} {
		sum.Add(f)
	}
	if sum.Float64() != 2 {
		t.Errorf("the sum is %g, want 2", sum.Float64())
	}
}

func TestListsAndHistogramsSayWhatTheyCut(t *testing.T) {
	var list accumulator.List
	var histogram accumulator.Histogram
	for _, item := range append([]string{strings.Repeat("!é", 200), "(others)"}, strings.Fields(fmt.Sprint(make([]int, 1500)))...) {
		list.Add(item)
	}
	histogram.Add("(others)")
	for n := 1500; n > 0; n-- {
		histogram.Add(fmt.Sprintf("%04d", n))
	}
	if items := list.Items(); len(items) != 1000 || list.Omitted() != 502 || len(items[0]) > 256 || !strings.HasSuffix(items[0], "!…") {
		t.Errorf("the list has %d items, from %q, and omits %d", len(items), items[0], list.Omitted())
	}
	if got := result(&histogram); histogram.Omitted() != 501 || !strings.HasPrefix(got, `{"((others))":501,"(others)":1,"0001":1,`) {
		t.Errorf("the histogram is %.60s, and omits %d", got, histogram.Omitted())
	}
}

func TestSketchesAreWithinTheirBounds(t *testing.T) {
	var distinct accumulator.Distinct
	var quantiles accumulator.Quantiles
	var values []float64
	for n := int64(1); n <= 300_000; n++ {
		distinct.Add(strconv.FormatInt(n, 10))
		distinct.Add("1")
		values = append(values, float64(n-100_000)*math.Sqrt(float64(n)))
		quantiles.Add(values[n-1])
		if n > 40 && n%2049 != 0 {
			continue
		}
		if off := math.Abs(float64(distinct.Count()-n)) / float64(n); off > 0.02 {
			t.Fatalf("%d distinct values are counted as %d", n, distinct.Count())
		}
	}
	slices.Sort(values)
	for _, share := range []float64{0, 0.25, 0.5, 0.99, 1} {
		if got, want := quantiles.Quantile(share), values[max(int(math.Ceil(share*float64(len(values))))-1, 0)]; math.Abs(got/want-1) > 0.01 {
			t.Errorf("quantile %g is %g, want %g", share, got, want)
		}
	}
}

func TestQuantilesOfAFewValuesAreSQLs(t *testing.T) {
	var q accumulator.Quantiles
	for _, f := range []float64{-100, 0, 3, 1e6, math.Inf(1), math.NaN()} {
		q.Add(f)
	}
	for share, want := range map[float64]float64{0.25: -100, 0.26: 0, 0.5: 0, 0.75: 3, 0.9: 1e6} {
		if got := q.Quantile(share); math.Abs(got-want) > math.Abs(want)/100 {
			t.Errorf("quantile %g is %g, want %g", share, got, want)
		}
	}
}

func TestAMeanOfIntegersIsExact(t *testing.T) {
	var mean accumulator.Average
	mean.AddInt(1<<53 + 1)
	mean.AddInt(1<<53 + 2)
	if result(&mean) != "9007199254740993.5" {
		t.Errorf("the mean is %s", result(&mean))
	}
}

// warm returns an accumulator that has grown to its full size, and samples to add to it.
func warm(k kind) (accumulator.Accumulator, []sample) {
	a, samples := k.empty.Clone(), make([]sample, 4096)
	for i := range samples {
		samples[i] = sampleOf(int64(i) * 7919 % 1_000_003)
		k.add(a, samples[i])
	}
	return a, samples
}

func TestAddingAllocatesNothing(t *testing.T) {
	for _, k := range kinds {
		a, samples := warm(k)
		if allocations := testing.AllocsPerRun(3, func() {
			for _, s := range samples {
				k.add(a, s)
			}
		}); allocations > 0 {
			t.Errorf("%s: %g allocations in %d adds", k.empty.Kind(), allocations, len(samples))
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, k := range kinds {
		b.Run(k.empty.Kind(), func(b *testing.B) {
			a, samples := warm(k)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				k.add(a, samples[i%len(samples)])
			}
		})
	}
}

// registries are one with as many counters as every run has, and one that also has
// a full accumulator of each kind.
func registries() map[string]*accumulator.Registry {
	counters, every := new(accumulator.Registry), new(accumulator.Registry)
	for i := range 20 {
		for _, r := range []*accumulator.Registry{counters, every} {
			must(accumulator.Register(r, accumulator.User, strconv.Itoa(i), new(accumulator.Long))).Add(1)
		}
	}
	for _, k := range kinds {
		a, _ := warm(k)
		must(accumulator.Register(every, accumulator.User, a.Kind(), a))
	}
	return map[string]*accumulator.Registry{"20 counters": counters, "and every kind": every}
}

func BenchmarkSnapshot(b *testing.B) {
	for name, r := range registries() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.Snapshot(accumulator.Tag{})
			}
		})
	}
}

func BenchmarkMerge10000Splits(b *testing.B) {
	for name, r := range registries() {
		b.Run(name, func(b *testing.B) {
			splits := slices.Repeat([]accumulator.Snapshot{r.Snapshot(accumulator.Tag{})}, 10_000)
			for b.Loop() {
				merge(splits...)
			}
		})
	}
}
