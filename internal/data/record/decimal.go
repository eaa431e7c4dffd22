package record

import (
	"bytes"
	"math"
	"strconv"
)

// maxExponent keeps a short text such as 1e999999999 from filling memory.
const maxExponent = 1000

// number is a decimal numeral taken apart. Its slices borrow from the text.
type number struct {
	negative    bool
	whole, frac []byte
	exponent    int
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func scanNumber(text []byte) (n number, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	n.whole, text = leadingDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.frac, text = leadingDigits(text[1:])
	}
	if len(n.whole)+len(n.frac) == 0 {
		return n, false
	}
	if len(text) == 0 {
		return n, true
	}
	if text[0]|0x20 != 'e' {
		return n, false
	}
	exponent, ok := ParseInt(text[1:])
	n.exponent = int(exponent)
	return n, ok && exponent >= -maxExponent && exponent <= maxExponent
}

// digit returns the i-th digit of whole and frac together, or 0 outside them.
func (n *number) digit(i int) byte {
	switch {
	case i < 0 || i >= len(n.whole)+len(n.frac):
		return '0'
	case i < len(n.whole):
		return n.whole[i]
	}
	return n.frac[i-len(n.whole)]
}

// AppendDecimal appends the number that text spells, in the form of a Decimal.
// Zeros at the end of the fraction stay.
func AppendDecimal(dst, text []byte) (_ []byte, ok bool) {
	n, ok := scanNumber(text)
	if !ok {
		return dst, false
	}
	digits, point := len(n.whole)+len(n.frac), len(n.whole)+n.exponent
	first := 0
	for first < digits && n.digit(first) == '0' {
		first++
	}
	if n.negative && first < digits {
		dst = append(dst, '-')
	}
	if first >= point || first == digits {
		dst = append(dst, '0')
	} else {
		for i := first; i < point; i++ {
			dst = append(dst, n.digit(i))
		}
	}
	if point < digits {
		dst = append(dst, '.')
		for i := point; i < digits; i++ {
			dst = append(dst, n.digit(i))
		}
	}
	return dst, true
}

// SplitDecimal takes a Decimal apart.
func SplitDecimal(decimal []byte) (negative bool, whole, frac []byte) {
	if decimal[0] == '-' {
		negative, decimal = true, decimal[1:]
	}
	whole, frac, _ = bytes.Cut(decimal, []byte("."))
	return negative, whole, frac
}

// TrimDecimal returns a Decimal without the zeros that end its fraction.
func TrimDecimal(decimal []byte) []byte {
	if bytes.IndexByte(decimal, '.') < 0 {
		return decimal
	}
	end := len(decimal)
	for decimal[end-1] == '0' {
		end--
	}
	if decimal[end-1] == '.' {
		end--
	}
	return decimal[:end]
}

func allZeros(digits []byte) bool { return len(bytes.TrimLeft(digits, "0.")) == 0 }

// AppendScaled appends a Decimal with exactly scale digits after the point,
// rounding half away from zero, and reports whether that changed its value.
func AppendScaled(dst, decimal []byte, scale int) (_ []byte, rounded bool) {
	negative, whole, frac := SplitDecimal(decimal)
	kept := min(len(frac), scale)
	start := len(dst)
	dst = append(append(dst, "-0"...), whole...) // room for a sign and a carry
	if scale > 0 {
		dst = append(append(dst, '.'), frac[:kept]...)
		for range scale - kept {
			dst = append(dst, '0')
		}
	}
	if kept < len(frac) && frac[kept] >= '5' {
		increment(dst[start+1:])
	}
	digits := dst[start+1:]
	if digits[0] == '0' {
		digits = digits[1:]
	}
	if negative && !allZeros(digits) {
		start++
	}
	return append(dst[:start], digits...), !allZeros(frac[kept:])
}

// increment adds one to the last place of digits, which start with a zero.
func increment(digits []byte) {
	for i := len(digits) - 1; ; i-- {
		switch digits[i] {
		case '.':
		case '9':
			digits[i] = '0'
		default:
			digits[i]++
			return
		}
	}
}

// ParseInt is strconv.ParseInt in base 10, without the error that allocates.
func ParseInt(text []byte) (n int64, ok bool) {
	negative := false
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		negative, text = text[0] == '-', text[1:]
	}
	var size uint64
	for _, c := range text {
		if !isDigit(c) || size > math.MaxInt64/10 {
			return 0, false
		}
		size = size*10 + uint64(c-'0')
	}
	if negative {
		return -int64(size), len(text) > 0 && size <= 1<<63
	}
	return int64(size), len(text) > 0 && size <= math.MaxInt64
}

// nearestFloat returns the float of the given size nearest to a Decimal, and
// whether it gives the Decimal back when printed to as many places.
func nearestFloat(decimal []byte, bits int) (f float64, faithful bool) {
	decimal = TrimDecimal(decimal)
	f, err := strconv.ParseFloat(UnsafeString(decimal), bits)
	if err != nil {
		return f, false
	}
	safeDigits := 15
	if bits == 32 {
		safeDigits = 6
	}
	if len(decimal) <= safeDigits || shortestSpells(f, bits, decimal) {
		return f, true
	}
	var buf [64]byte
	_, _, frac := SplitDecimal(decimal)
	return f, bytes.Equal(strconv.AppendFloat(buf[:0], f, 'f', len(frac), bits), decimal)
}

// shortestSpells reports whether a trimmed Decimal is f's shortest spelling.
func shortestSpells(f float64, bits int, decimal []byte) bool {
	var buf [64]byte
	return bytes.Equal(strconv.AppendFloat(buf[:0], f, 'f', -1, bits), decimal)
}
