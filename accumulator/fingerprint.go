package accumulator

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

const fingerprintKind = "fingerprint"

// Fingerprint is the sum of 128-bit row hashes modulo 2^128. It ignores the
// order of rows and, unlike XOR, notices a repeated one. It detects accidents,
// not forgery. The zero value is empty, and values can be compared with ==.
type Fingerprint struct {
	sum  uint128
	rows int64
}

// Add adds one row, given as the halves of its hash.
func (f *Fingerprint) Add(hi, lo uint64) {
	f.sum.add(uint128{hi, lo})
	f.rows++
}

// Rows returns how many rows were added.
func (f *Fingerprint) Rows() int64 { return f.rows }

// String returns the sum as 32 hex digits.
func (f *Fingerprint) String() string { return hex.EncodeToString(f.sum.bytes()) }

// Kind returns "fingerprint".
func (*Fingerprint) Kind() string { return fingerprintKind }

// Merge implements [Accumulator].
func (f *Fingerprint) Merge(other Accumulator) error {
	o, err := sameKind(f, other)
	if err == nil {
		f.sum.add(o.sum)
		f.rows += o.rows
	}
	return err
}

// Clone implements [Accumulator].
func (f *Fingerprint) Clone() Accumulator { return new(*f) }

// Reset implements [Accumulator].
func (f *Fingerprint) Reset() { *f = Fingerprint{} }

// MarshalJSON returns the sum as a JSON string.
func (f *Fingerprint) MarshalJSON() ([]byte, error) { return json.Marshal(f.String()) }

// MarshalBinary implements [Accumulator].
func (f *Fingerprint) MarshalBinary() ([]byte, error) {
	return binary.BigEndian.AppendUint64(f.sum.bytes(), uint64(f.rows)), nil
}

// UnmarshalBinary implements [Accumulator].
func (f *Fingerprint) UnmarshalBinary(data []byte) error {
	const size = uint128Size + 8
	if len(data) != size {
		return fmt.Errorf("a fingerprint has %d bytes, not %d", size, len(data))
	}
	*f = Fingerprint{uint128From(data), int64(binary.BigEndian.Uint64(data[uint128Size:]))}
	return nil
}
