package record

import (
	"bytes"
	"fmt"
)

// MaxRowBytes is the size of the largest row that waybill carries.
const MaxRowBytes = 64 << 20

// ErrTooLarge makes a row dirty that its casts have grown past [MaxRowBytes], as it could not be read back.
var ErrTooLarge = fmt.Errorf("in the target's types, the row is larger than the limit of %d MiB", MaxRowBytes>>20)

// TooLarge reports whether a row passes [MaxRowBytes]. Binary data that is spelled as \x and hex
// counts at its own size, so that a row which was written to a text file can be read from it.
func (b *Batch) TooLarge(row int) bool {
	if b.Size() <= MaxRowBytes {
		return false
	}
	size := b.width * cellBytes
	for column := range b.width {
		v := b.Value(row, column)
		digits, spelled := bytes.CutPrefix(v.B, []byte(`\x`))
		if spelled && v.Kind == Text && HexDigits(digits) == len(digits) {
			size += len(digits) / 2
		} else {
			size += len(v.B)
		}
	}
	return size > MaxRowBytes
}

// HexDigits returns how many hexadecimal digits some text starts with.
func HexDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) && (c|0x20)-'a' > 5 {
			return i
		}
	}
	return len(text)
}
