package accumulator

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"
)

const (
	distinctKind = "distinct"
	// maxHashes is how many values are counted one by one, where a sketch's
	// smallest error would be a large share of the count.
	maxHashes = 2048
)

// Distinct estimates how many different values were added. Past 2,048 it is a
// HyperLogLog sketch of 64 KiB, whose standard error is 0.4%. The zero value is empty.
type Distinct struct {
	hashes []uint64 // in order, until there is a sketch
	sketch *hyperloglog.Sketch
}

// Add adds a value.
func (d *Distinct) Add(value string) { d.addHash(xxh3.HashString(value)) }

func (d *Distinct) addHash(hash uint64) {
	if d.sketch != nil {
		d.sketch.InsertHash(hash)
	} else if i, found := slices.BinarySearch(d.hashes, hash); !found {
		d.hashes = slices.Insert(d.hashes, i, hash)
		if len(d.hashes) > maxHashes {
			d.startSketch()
		}
	}
}

func (d *Distinct) startSketch() {
	d.sketch = hyperloglog.New16NoSparse()
	for _, hash := range d.hashes {
		d.sketch.InsertHash(hash)
	}
	d.hashes = nil
}

// Count returns the estimate.
func (d *Distinct) Count() int64 {
	if d.sketch == nil {
		return int64(len(d.hashes))
	}
	return int64(d.sketch.Estimate())
}

// Estimated returns true.
func (*Distinct) Estimated() bool { return true }

// Kind returns "distinct".
func (*Distinct) Kind() string { return distinctKind }

// Merge implements [Accumulator].
func (d *Distinct) Merge(other Accumulator) error {
	o, err := sameKind(d, other)
	if err != nil {
		return err
	}
	for _, hash := range o.hashes {
		d.addHash(hash)
	}
	if o.sketch == nil {
		return nil
	}
	if d.sketch == nil {
		d.startSketch()
	}
	return d.sketch.Merge(o.sketch)
}

// Clone implements [Accumulator].
func (d *Distinct) Clone() Accumulator {
	if d.sketch != nil {
		return &Distinct{sketch: d.sketch.Clone()}
	}
	return &Distinct{hashes: slices.Clone(d.hashes)}
}

// Reset implements [Accumulator].
func (d *Distinct) Reset() { *d = Distinct{} }

// MarshalJSON returns the estimate as a JSON number.
func (d *Distinct) MarshalJSON() ([]byte, error) { return strconv.AppendInt(nil, d.Count(), 10), nil }

// The first byte of the binary form says what follows.
const (
	formHashes = 'h'
	formSketch = 's'
)

// MarshalBinary implements [Accumulator].
func (d *Distinct) MarshalBinary() ([]byte, error) {
	if d.sketch != nil {
		return d.sketch.AppendBinary([]byte{formSketch})
	}
	return binary.Append([]byte{formHashes}, binary.BigEndian, d.hashes)
}

// UnmarshalBinary implements [Accumulator].
func (d *Distinct) UnmarshalBinary(data []byte) error {
	d.Reset()
	switch {
	case len(data) > 0 && data[0] == formSketch:
		d.sketch = new(hyperloglog.Sketch)
		return d.sketch.UnmarshalBinary(data[1:])
	case len(data)%8 == 1 && data[0] == formHashes:
		for hash := range slices.Chunk(data[1:], 8) {
			d.addHash(binary.BigEndian.Uint64(hash))
		}
		return nil
	}
	return errDamaged
}
