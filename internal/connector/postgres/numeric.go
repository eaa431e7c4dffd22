package postgres

import (
	"math"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A binary numeric is four 16-bit words, then digits in base 10,000. The words
// are the digit count, the weight of the first digit, the sign and the scale.
const (
	numericHeader = 8

	signPositive      = 0x0000
	signNegative      = 0x4000
	signNaN           = 0xc000
	signPlusInfinity  = 0xd000
	signMinusInfinity = 0xf000

	maxScale       = 0x3fff
	maxWholeDigits = 4 * (math.MaxInt16 + 1)
)

func (d *decoder) decodeNumeric(data []byte) error {
	if len(data) < numericHeader || len(data) != numericHeader+2*int(be.Uint16(data)) {
		return errMalformed
	}
	weight, sign, scale := int(int16(be.Uint16(data[2:]))), be.Uint16(data[4:]), int(be.Uint16(data[6:]))
	switch sign {
	case signNaN:
		d.out.Add(record.FloatValue(math.NaN()))
		return nil
	case signPlusInfinity:
		d.out.Add(record.FloatValue(math.Inf(1)))
		return nil
	case signMinusInfinity:
		d.out.Add(record.FloatValue(math.Inf(-1)))
		return nil
	}

	// Spell every digit from the units' or a higher one down to the scale.
	d.buf = append(d.buf[:0], '-')
	text, digits := d.buf, data[numericHeader:]
	point, zero := 0, true
	for power := max(weight, 0); power >= -(scale+3)/4; power-- {
		var digit uint16
		if i := 2 * (weight - power); i >= 0 && i < len(digits) {
			digit = be.Uint16(digits[i:])
			if digit > 9999 {
				return errMalformed
			}
		}
		zero = zero && digit == 0
		text = append(text, byte('0'+digit/1000), byte('0'+digit/100%10), byte('0'+digit/10%10), byte('0'+digit%10))
		if power == 0 {
			point, text = len(text), append(text, '.')
		}
	}
	d.buf = text
	start, end := 1, point
	if scale > 0 {
		end += 1 + scale
	}
	for start < point-1 && text[start] == '0' {
		start++
	}
	if sign == signNegative && !zero {
		start--
		text[start] = '-'
	}
	d.out.AddBytes(record.Decimal, text[start:end])
	return nil
}

func appendNonFinite(dst []byte, f float64) []byte {
	sign := uint16(signNaN)
	if f > 0 {
		sign = signPlusInfinity
	} else if f < 0 {
		sign = signMinusInfinity
	}
	return appendNumericHeader(dst, 0, 0, sign, 0)
}

func appendNumeric(dst, decimal []byte) []byte {
	negative, whole, frac := record.SplitDecimal(decimal)
	if len(whole) > maxWholeDigits || len(frac) > maxScale {
		// The words would wrap. The server refuses this scale, and so the row.
		return appendNumericHeader(dst, 0, 0, signPositive, maxScale+1)
	}
	sign := uint16(signPositive)
	if negative {
		sign = signNegative
	}
	wholeDigits, fracDigits := (len(whole)+3)/4, (len(frac)+3)/4
	dst = appendNumericHeader(dst, wholeDigits+fracDigits, wholeDigits-1, sign, len(frac))
	for end := len(whole) - 4*(wholeDigits-1); end <= len(whole); end += 4 {
		dst = be.AppendUint16(dst, fourPlaces(whole, end-4))
	}
	for start := 0; start < len(frac); start += 4 {
		dst = be.AppendUint16(dst, fourPlaces(frac, start))
	}
	return dst
}

// appendNumericHeader starts with the length of the field.
func appendNumericHeader(dst []byte, digits, weight int, sign uint16, scale int) []byte {
	dst = be.AppendUint32(dst, uint32(numericHeader+2*digits))
	return be.AppendUint16(be.AppendUint16(be.AppendUint16(be.AppendUint16(dst, uint16(digits)), uint16(weight)), sign),
		uint16(scale))
}

// fourPlaces reads four decimal places from start, taking those outside as zeros.
func fourPlaces(places []byte, start int) (digit uint16) {
	for i := start; i < start+4; i++ {
		digit *= 10
		if i >= 0 && i < len(places) {
			digit += uint16(places[i] - '0')
		}
	}
	return digit
}
