package accumulator

import (
	"encoding/binary"
	"math/bits"
)

const uint128Size = 16

// uint128 is an integer modulo 2^128.
type uint128 struct{ hi, lo uint64 }

func (u *uint128) add(v uint128) {
	var carry uint64
	u.lo, carry = bits.Add64(u.lo, v.lo, 0)
	u.hi, _ = bits.Add64(u.hi, v.hi, carry)
}

func (u *uint128) bytes() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, u.hi), u.lo)
}

func uint128From(b []byte) uint128 {
	return uint128{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}
}
