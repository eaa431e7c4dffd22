package orc

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/test/property"
)

func inputOf(data []byte) *input {
	return &input{span: columnar.NewSpan(bytes.NewReader(data), 0, int64(len(data)), 1)}
}

func TestIntegersReadBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		w, n := streamWriter{coding: signedRuns}, rapid.Int64().Draw(t, "first")
		w.codec = rapid.SampledFrom([]codec.Compression{codec.Uncompressed, codec.Zstd}).Draw(t, "codec")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var want []int64
		for range rapid.IntRange(0, 9).Draw(t, "runs") {
			step := rapid.OneOf(rapid.Int64Range(-130, 130), rapid.Int64()).Draw(t, "step")
			noise, far := rapid.IntRange(0, 20).Draw(t, "noise"), rapid.IntRange(0, 62).Draw(t, "far")
			for range rapid.IntRange(1, 700).Draw(t, "length") {
				n += step
				want = append(want, n+random.Int64N(1<<noise)+random.Int64N(200)/199<<far)
				w.add(want[len(want)-1])
			}
		}
		w.encode()
		r := intReader{in: inputOf(w.content), signed: true, version2: true}
		for i := range want {
			if got := r.next(); got != want[i] || r.in.err != nil {
				t.Fatalf("value %d is %d, want %d; %v", i, got, want[i], r.in.err)
			}
		}
		if r.in.fill() {
			t.Fatal("bytes are left over")
		}
	})
}

// FuzzRuns starts from the examples in the format's specification.
func FuzzRuns(f *testing.F) {
	for encoded, want := range map[string]string{
		"0a2710":                               "[10000 10000 10000 10000 10000]",
		"5e035ca1ab1edeadbeef":                 "[23713 43806 57005 48879]",
		"c609020222424246":                     "[2 3 5 7 11 13 17 19 23 29]",
		"8e092b2107d01e00147028323c46505afce8": "[2030 2000 2020 1000000 2040 2050 2060 2070 2080 2090]",
	} {
		data, _ := hex.DecodeString(encoded)
		r := intReader{in: inputOf(data), version2: true}
		r.next()
		if fmt.Sprint(r.run) != want || r.in.err != nil {
			f.Errorf("%s gives %v, %v", encoded, r.run, r.in.err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := intReader{in: inputOf(data), signed: true, version2: true}
		for values := 0; r.in.err == nil; values++ {
			r.next()
			if values > 512*(len(data)+1) {
				t.Fatal("the values never end")
			}
		}
	})
}
