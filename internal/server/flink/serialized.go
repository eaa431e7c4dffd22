package flink

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// Flink's Java client reads results in Java's object serialization. These are the
// fixed parts of the three objects that waybill gives it.
const (
	optionalFailure = "\xac\xed\x00\x05sr\x00\x25org.apache.flink.util.OptionalFailure" +
		"\x00\x00\x00\x00\x00\x00\x00\x01\x03\x00\x01" +
		"L\x00\x0cfailureCauset\x00\x15Ljava/lang/Throwable;xpp"
	number     = "\x00\x05valuexr\x00\x10java.lang.Number\x86\xac\x95\x1d\x0b\x94\xe0\x8b\x02\x00\x00xp"
	javaLong   = "sr\x00\x0ejava.lang.Long\x3b\x8b\xe4\x90\xcc\x8f\x23\xdf\x02\x00\x01J" + number
	javaDouble = "sr\x00\x10java.lang.Double\x80\xb3\xc2\x4a\x29\x6b\xfb\x04\x02\x00\x01D" + number
	longString = "\x7c"
	endObject  = "x"
)

// serialized gives each accumulator as a Long, a Double, or else a String.
func serialized(t *report.Totals) map[string][]byte {
	values := map[string][]byte{}
	for _, item := range itemsOf(t) {
		data := []byte(optionalFailure)
		n, intErr := strconv.ParseInt(item.Value, 10, 64)
		f, floatErr := strconv.ParseFloat(item.Value, 64)
		switch {
		case intErr == nil && (strings.HasPrefix(item.Type, "Long") || item.Type == classes["distinct"].name):
			data = binary.BigEndian.AppendUint64(append(data, javaLong...), uint64(n))
		case floatErr == nil && (strings.HasPrefix(item.Type, "Double") || item.Type == classes["average"].name):
			data = binary.BigEndian.AppendUint64(append(data, javaDouble...), math.Float64bits(f))
		default:
			text := modifiedUTF8(item.Value)
			data = append(binary.BigEndian.AppendUint64(append(data, longString...), uint64(len(text))), text...)
		}
		values[item.Name] = append(data, endObject...)
	}
	return values
}

// modifiedUTF8 encodes each UTF-16 unit on its own, and NUL in two bytes.
func modifiedUTF8(text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit != 0 && unit < 0x80:
			data = append(data, byte(unit))
		case unit < 0x800:
			data = append(data, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			data = append(data, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	return data
}
