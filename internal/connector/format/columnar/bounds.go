package columnar

import (
	"bytes"
	"unicode/utf8"
)

// mostInBound keeps long values out of footers.
const mostInBound = 64

// Bounds are the least and the greatest of some strings of bytes, as far as their starts tell.
type Bounds struct {
	// Least and Most are nil until there is a value. Each is cut after one byte more than a bound may have.
	Least, Most []byte
}

// Add takes account of a value, in some order.
func (b *Bounds) Add(value []byte, compare func(a, b []byte) int) {
	value = value[:min(len(value), mostInBound+1)]
	switch {
	case b.Least == nil:
		b.Least, b.Most = append([]byte{}, value...), append([]byte{}, value...)
	case compare(value, b.Least) < 0:
		b.Least = append(b.Least[:0], value...)
	case compare(value, b.Most) > 0:
		b.Most = append(b.Most[:0], value...)
	}
}

// Loose returns bounds in the order of unsigned bytes that hold for the whole values, and that are UTF-8 if those are.
// most is nil if there is none.
func (b *Bounds) Loose() (least, most []byte) {
	least, most = b.Least, b.Most
	if len(least) > mostInBound {
		least = cutText(least)
	}
	if len(most) > mostInBound {
		most = Above(cutText(most))
	}
	return least, most
}

func cutText(text []byte) []byte {
	end := mostInBound
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Above returns text that follows all that starts with a prefix, or nil.
func Above(prefix []byte) []byte {
	for len(prefix) > 0 {
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		if last != utf8.RuneError && last != 0xffff && utf8.ValidRune(last+1) { // Java puts U+10000 before U+FFFF
			return utf8.AppendRune(bytes.Clone(prefix), last+1)
		}
	}
	return nil
}
