package record

import (
	"bytes"
	"testing"
)

func TestARowThatItsCastMakesTooLargeIsNotPassed(t *testing.T) {
	in := NewBatch(1)
	in.AppendBytes(Bytes, []byte{1})
	in.AppendBytes(Bytes, make([]byte, MaxRowBytes/8))
	cast := NewCast(Type{Kind: Bytes}, Column{Type: Type{Kind: Bits}}, CastOptions{})
	if _, inexact := NewBatchCast([]*Cast{cast}).Apply(in, NewBatch(1), nil); inexact[0] || !inexact[1] {
		t.Errorf("inexact is %v, want only the second row", inexact)
	}
}

func TestHexCountsAsTheDataThatItSpells(t *testing.T) {
	row := NewBatch(1)
	row.AppendBytes(Text, append([]byte(`\x`), bytes.Repeat([]byte("f0"), MaxRowBytes/2)...))
	if row.TooLarge(0) {
		t.Error("the hex of half the limit is too large")
	}
	row.Value(0, 0).B[5] = 'g'
	if !row.TooLarge(0) {
		t.Error("text that only starts like hex is not too large")
	}
}
