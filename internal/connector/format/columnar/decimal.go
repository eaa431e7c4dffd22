package columnar

import (
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// An Int128 is the digits of a decimal, in two's complement.
type Int128 struct{ Hi, Lo uint64 }

// Negative reports whether it is below zero.
func (n Int128) Negative() bool { return int64(n.Hi) < 0 }

// Less reports whether it is below another.
func (n Int128) Less(other Int128) bool {
	return int64(n.Hi) < int64(other.Hi) || n.Hi == other.Hi && n.Lo < other.Lo
}

func (n Int128) negated() Int128 {
	lo, borrow := bits.Sub64(0, n.Lo, 0)
	return Int128{-n.Hi - borrow, lo}
}

// Unscaled returns the digits of a decimal that has been cast to its column.
func Unscaled(decimal []byte) (n Int128) {
	const fitsInt64 = 18
	for _, c := range decimal {
		switch {
		case c < '0':
		case len(decimal) <= fitsInt64:
			n.Lo = n.Lo*10 + uint64(c-'0')
		default:
			hi, lo := bits.Mul64(n.Lo, 10)
			lo, carry := bits.Add64(lo, uint64(c-'0'), 0)
			n = Int128{n.Hi*10 + hi + carry, lo}
		}
	}
	if decimal[0] == '-' {
		return n.negated()
	}
	return n
}

// Append spells the decimal that has these digits, and a scale.
func (n Int128) Append(dst []byte, scale int) []byte {
	if n.Negative() {
		dst, n = append(dst, '-'), n.negated()
	}
	start := len(dst)
	if n.Hi == 0 {
		return point(strconv.AppendUint(dst, n.Lo, 10), start, scale)
	}
	const lowDigits = 19
	high, low := bits.Div64(n.Hi, n.Lo, 1e19)
	dst = strconv.AppendUint(dst, high, 10)
	middle := len(dst)
	return point(pad(strconv.AppendUint(dst, low, 10), middle, lowDigits), start, scale)
}

// AppendBigEndian spells a decimal whose digits are bytes of two's complement.
func AppendBigEndian(dst, digits []byte, scale int) []byte {
	negative := len(digits) > 0 && digits[0] >= 0x80
	if len(digits) <= 16 {
		var n Int128
		if negative {
			n = Int128{^uint64(0), ^uint64(0)}
		}
		for _, b := range digits {
			n = Int128{n.Hi<<8 | n.Lo>>56, n.Lo<<8 | uint64(b)}
		}
		return n.Append(dst, scale)
	}
	n := new(big.Int).SetBytes(digits)
	if negative {
		dst = append(dst, '-')
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))), n)
	}
	return point(n.Append(dst, 10), len(dst), scale)
}

// pad puts zeros before the digits at the end of dst, until there are so many.
func pad(dst []byte, start, digits int) []byte {
	for len(dst)-start < digits {
		dst = slices.Insert(dst, start, '0')
	}
	return dst
}

func point(dst []byte, start, scale int) []byte {
	if scale > 0 {
		dst = pad(dst, start, scale+1)
		return slices.Insert(dst, len(dst)-scale, '.')
	}
	for ; scale < 0 && dst[start] != '0'; scale++ {
		dst = append(dst, '0')
	}
	return dst
}
