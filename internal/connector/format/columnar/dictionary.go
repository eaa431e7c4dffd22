package columnar

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// A Dictionary numbers the distinct values of a column, in the order in which they come.
type Dictionary struct {
	values []byte
	// ends has where each value ends.
	ends []uint32
	// slots is a hash table, whose length is a power of two. Each has a value's number plus one, and
	// above that a few bits of its hash, which spare most comparisons.
	slots []uint32
}

// numberMask has room for more distinct values than a full dictionary and one more row can have.
const numberMask = 1<<24 - 1

// DictionaryLimit returns the size at which the dictionary of one of so many columns is given up.
func DictionaryLimit(columns int) int { return min(max(GroupBytes/2/max(columns, 1), 16<<10), 1<<20) }

// Len returns the number of values.
func (d *Dictionary) Len() int { return len(d.ends) }

// Size returns the length of all values together.
func (d *Dictionary) Size() int { return len(d.values) }

// Overhead returns the bytes of memory that it uses beside the values. It is 0 for nil.
func (d *Dictionary) Overhead() int64 {
	if d == nil {
		return 0
	}
	return 4 * int64(len(d.ends)+len(d.slots))
}

// At returns a value by its number.
func (d *Dictionary) At(number uint32) []byte {
	if number == 0 {
		return d.values[:d.ends[0]]
	}
	return d.values[d.ends[number-1]:d.ends[number]]
}

// Add returns the number of a value, and whether it is new.
func (d *Dictionary) Add(value []byte) (number uint32, added bool) {
	if 2*len(d.ends) >= len(d.slots) {
		d.grow()
	}
	slot, tag := d.slotOf(value)
	if *slot != 0 {
		return *slot&numberMask - 1, false
	}
	d.values = append(Doubled(d.values, len(value)), value...)
	d.ends = append(Doubled(d.ends, 1), uint32(len(d.values)))
	*slot = tag | uint32(len(d.ends))
	return uint32(len(d.ends)) - 1, true
}

// slotOf returns the slot that has a value, or the empty one where it belongs.
func (d *Dictionary) slotOf(value []byte) (slot *uint32, tag uint32) {
	at, mask := xxh3.Hash(value), uint64(len(d.slots)-1)
	tag = uint32(at>>32) &^ numberMask
	for ; ; at++ {
		slot = &d.slots[at&mask]
		if *slot == 0 || *slot&^numberMask == tag && bytes.Equal(d.At(*slot&numberMask-1), value) {
			return slot, tag
		}
	}
}

func (d *Dictionary) grow() {
	d.slots = make([]uint32, max(4*len(d.slots), 16))
	for number := range uint32(len(d.ends)) {
		slot, tag := d.slotOf(d.At(number))
		*slot = tag | (number + 1)
	}
}

// Doubled makes room for so many more items. Unlike append, it doubles a large slice too, and so leaves less garbage.
func Doubled[T any](items []T, more int) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return append(make([]T, 0, max(2*cap(items), len(items)+more)), items...)
}
