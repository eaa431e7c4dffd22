package accumulator_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/test/property"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var snapshots = rapid.Custom(func(t *rapid.T) accumulator.Snapshot {
	var r accumulator.Registry
	for range rapid.IntRange(0, 8).Draw(t, "adds") {
		space := rapid.SampledFrom([]accumulator.Space{accumulator.System, accumulator.User}).Draw(t, "space")
		if name := rapid.SampledFrom([]string{"a", "b", "rows"}).Draw(t, "name"); name == "rows" {
			must(accumulator.Register(&r, space, name, new(accumulator.Fingerprint))).
				Add(rapid.Uint64().Draw(t, "hi"), rapid.Uint64().Draw(t, "lo"))
		} else {
			must(accumulator.Register(&r, space, name, new(accumulator.Long))).Add(rapid.Int64().Draw(t, "n"))
		}
	}
	return r.Snapshot(accumulator.Tag{})
})

func merge(parts ...accumulator.Snapshot) accumulator.Snapshot {
	return must(accumulator.Merge(parts...))
}

func TestMergingIsAssociativeAndCommutative(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		a, b, c := snapshots.Draw(t, "a"), snapshots.Draw(t, "b"), snapshots.Draw(t, "c")
		want := string(must(merge(merge(a, b), c).MarshalBinary()))
		for law, got := range map[string]accumulator.Snapshot{
			"associative": merge(a, merge(b, c)),
			"commutative": merge(c, b, a),
			"identity":    merge(accumulator.Snapshot{}, a, b, c),
			"stored":      merge(must(accumulator.DecodeSnapshot(must(a.MarshalBinary()))), b, c),
		} {
			if text := string(must(got.MarshalBinary())); text != want {
				t.Fatalf("%s:\n got %s\nwant %s", law, text, want)
			}
		}
	})
}

func TestALongDoesNotWrap(t *testing.T) {
	var sum accumulator.Long
	for _, step := range []struct {
		add     int64
		want    string
		nearest int64
	}{
		{math.MaxInt64, "9223372036854775807", math.MaxInt64},
		{math.MaxInt64, "18446744073709551614", math.MaxInt64},
		{math.MinInt64, "9223372036854775806", math.MaxInt64 - 1},
		{math.MinInt64, "-2", -2},
		{math.MinInt64, "-9223372036854775810", math.MinInt64},
	} {
		sum.Add(step.add)
		if string(must(sum.MarshalJSON())) != step.want || sum.Int64() != step.nearest {
			t.Fatalf("the sum is %s or %d, want %s or %d", &sum, sum.Int64(), step.want, step.nearest)
		}
	}
	sum.Reset()
	if sum.Int64() != 0 {
		t.Errorf("after Reset the sum is %s", &sum)
	}
}

func TestAFingerprintCarriesAndCountsRepeats(t *testing.T) {
	var f accumulator.Fingerprint
	f.Add(math.MaxUint64, math.MaxUint64)
	f.Add(math.MaxUint64, math.MaxUint64)
	if want := "fffffffffffffffffffffffffffffffe"; f.String() != want || f.Rows() != 2 {
		t.Errorf("%s of %d rows, want %s of 2", &f, f.Rows(), want)
	}
}

func TestASnapshotNeverChanges(t *testing.T) {
	var r accumulator.Registry
	count := must(accumulator.Register(&r, accumulator.User, "n", new(accumulator.Long)))
	count.Add(1)
	s := r.Snapshot(accumulator.Tag{})
	count.Add(10)
	got, _ := accumulator.Get[*accumulator.Long](s, accumulator.User, "n")
	got.Add(100)
	for _, value := range s.All(accumulator.User) {
		value.Reset()
	}
	merge(s, s)
	if got, _ := accumulator.Get[*accumulator.Long](s, accumulator.User, "n"); got.Int64() != 1 {
		t.Errorf("the snapshot holds %s, want 1", got)
	}
	if _, ok := accumulator.Get[*accumulator.Long](s, accumulator.System, "n"); ok {
		t.Error("a user name shows in the system space")
	}
}

func TestOneNameWithTwoKindsNamesBoth(t *testing.T) {
	var a, b accumulator.Registry
	must(accumulator.Register(&a, accumulator.User, "x", new(accumulator.Long)))
	must(accumulator.Register(&b, accumulator.User, "x", new(accumulator.Fingerprint)))
	_, registering := accumulator.Register(&a, accumulator.User, "x", new(accumulator.Fingerprint))
	for _, err := range []error{registering, a.Merge(b.Snapshot(accumulator.Tag{}))} {
		if want := `accumulator "x" is used with two kinds, long and fingerprint`; fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Ledgers hold this form, so every release must decode it.
const version1 = `{"version":1,"tag":{"run":"r","split":2,"attempt":1,"seq":7},"values":[` +
	`{"space":"system","name":"f","kind":"fingerprint","state":"AAAAAAAAAAEAAAAAAAAAAgAAAAAAAAAB"},` +
	`{"space":"user","name":"n","kind":"long","state":"AAAAAAAAAAAAAAAAAAAAWw=="}]}`

func TestDecodingVersion1(t *testing.T) {
	s := must(accumulator.DecodeSnapshot([]byte(version1)))
	f, _ := accumulator.Get[*accumulator.Fingerprint](s, accumulator.System, "f")
	n, _ := accumulator.Get[*accumulator.Long](s, accumulator.User, "n")
	if got, want := fmt.Sprint(s.Tag(), f, f.Rows(), n), "{r 2 1 7} 00000000000000010000000000000002 1 91"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for damage, want := range map[[2]string]string{
		{`"version":1`, `"version":9`}: "version 9",
		{`"long"`, `"other"`}:          "not registered",
		{"AAAAWw==", ""}:               "16 bytes",
		{"]}", ""}:                     "damaged",
	} {
		if _, err := accumulator.DecodeSnapshot([]byte(strings.Replace(version1, damage[0], damage[1], 1))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s: got %v, want an error with %q", damage[1], err, want)
		}
	}
}

// seen is a kind that a user might add.
type seen struct{ accumulator.Long }

func (*seen) Kind() string                     { return "seen" }
func (s *seen) Clone() accumulator.Accumulator { return new(*s) }

func init() { accumulator.RegisterKind(new(seen)) }

func TestARegisteredKindCanBeDecoded(t *testing.T) {
	s := must(accumulator.DecodeSnapshot([]byte(strings.Replace(version1, `"long"`, `"seen"`, 1))))
	if n, ok := accumulator.Get[*seen](s, accumulator.User, "n"); !ok || n.Int64() != 91 {
		t.Errorf("got %v, want 91", n)
	}
}

func Example() {
	// Each attempt counts in a registry of its own.
	var parts []accumulator.Snapshot
	for split, rows := range []int64{23, 23, 23, 22} {
		var registry accumulator.Registry
		read, _ := accumulator.Register(&registry, accumulator.User, "numRead", new(accumulator.Long))
		read.Add(rows)
		parts = append(parts, registry.Snapshot(accumulator.Tag{Split: split, Attempt: 1}))
	}
	totals, _ := accumulator.Merge(parts...)
	read, _ := accumulator.Get[*accumulator.Long](totals, accumulator.User, "numRead")
	fmt.Println(read)
	// Output: 91
}
