package orc

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// The numbers of the fields in a column's statistics, and in the part of them that its type has.
const (
	statisticsValues, statisticsOfIntegers, statisticsOfFloats, statisticsOfText, statisticsOfBooleans = 1, 2, 3, 4, 5
	statisticsOfDecimals, statisticsOfDates, statisticsOfBytes, statisticsOfTimes, statisticsHasNull   = 6, 7, 8, 9, 10

	statisticsLeast, statisticsMost, statisticsSum = 1, 2, 3
	statisticsLeastInUTC, statisticsMostInUTC      = 3, 4
	// statisticsOnly is the one field for booleans and for bytes.
	statisticsOnly = 1
)

// A summary gathers the statistics of some of a column's values.
type summary struct {
	values  uint64
	hasNull bool
	// total counts true booleans, or bytes.
	total int64
	// least and most are for integers, dates and times.
	least, most                     int64
	leastFloat, mostFloat, floatSum float64
	leastDecimal, mostDecimal       columnar.Int128
	text                            columnar.Bounds
	// startsHigh is set if some text starts with a character that [isHigh].
	startsHigh bool
}

var emptySummary = summary{
	least: math.MaxInt64, most: math.MinInt64, leastFloat: math.Inf(1), mostFloat: math.Inf(-1),
	leastDecimal: columnar.Int128{Hi: math.MaxInt64}, mostDecimal: columnar.Int128{Hi: 1 << 63},
}

func (s *summary) addInteger(least, most int64) {
	s.least, s.most = min(s.least, least), max(s.most, most)
}

// addFloat leaves both bounds NaN once it has been given one.
func (s *summary) addFloat(least, most, sum float64) {
	s.leastFloat, s.mostFloat, s.floatSum = min(s.leastFloat, least), max(s.mostFloat, most), s.floatSum+sum
}

func (s *summary) addDecimal(least, most columnar.Int128) {
	if least.Less(s.leastDecimal) {
		s.leastDecimal = least
	}
	if s.mostDecimal.Less(most) {
		s.mostDecimal = most
	}
}

func (s *summary) addText(text []byte) {
	s.total += int64(len(text))
	s.text.Add(text, bytes.Compare)
	first, _ := utf8.DecodeRune(text)
	s.startsHigh = s.startsHigh || len(text) > 0 && isHigh(first)
}

func (s *summary) merge(other *summary) {
	s.startsHigh = s.startsHigh || other.startsHigh
	s.values += other.values
	s.total += other.total
	s.hasNull = s.hasNull || other.hasNull
	s.addInteger(other.least, other.most)
	s.addFloat(other.leastFloat, other.mostFloat, other.floatSum)
	s.addDecimal(other.leastDecimal, other.mostDecimal)
	if other.text.Least != nil {
		s.text.Add(other.text.Least, bytes.Compare)
		s.text.Add(other.text.Most, bytes.Compare)
	}
}

// encode always gives bounds if there are values, as older readers take values without them for NULLs.
func (s *summary) encode(t *record.Type) message {
	m := message{}.number(statisticsValues, s.values)
	var field protowire.Number
	var own message
	switch t.Kind {
	case record.Bool:
		field, own = statisticsOfBooleans, own.bytes(statisticsOnly, binary.AppendUvarint(nil, uint64(s.total)))
	case record.Bytes:
		field, own = statisticsOfBytes, own.signed(statisticsOnly, s.total)
	case record.Int:
		field, own = statisticsOfIntegers, own.signed(statisticsLeast, s.least).signed(statisticsMost, s.most)
	case record.Date:
		field, own = statisticsOfDates, own.signed(statisticsLeast, s.least).signed(statisticsMost, s.most)
	case record.DateTime, record.Instant:
		field, own = statisticsOfTimes, s.ofTimes()
	case record.Float, record.Float32:
		field, own = statisticsOfFloats, s.ofFloats()
	case record.Decimal:
		field, own = statisticsOfDecimals, own.bytes(statisticsLeast, s.leastDecimal.Append(nil, t.Scale))
		own = own.bytes(statisticsMost, s.mostDecimal.Append(nil, t.Scale))
	case record.Text:
		field, own = statisticsOfText, s.ofText(t)
	}
	if s.values == 0 && t.Kind != record.Bool && t.Kind != record.Bytes {
		own = nil
	}
	if field != 0 {
		m = m.bytes(field, own)
	}
	return m.number(statisticsHasNull, uint64(record.BoolValue(s.hasNull).N))
}

// ofTimes gives the older bounds a day to spare, since their readers compare them with times in their own zone.
// The least has a millisecond to spare, since Java cuts the time in a condition to those.
func (s *summary) ofTimes() message {
	const day = 24 * 60 * 60 * 1000
	least, most := time.UnixMicro(s.least).UnixMilli()-1, time.UnixMicro(s.most+999).UnixMilli()
	older := message{}.signed(statisticsLeast, least-day).signed(statisticsMost, most+day)
	return older.signed(statisticsLeastInUTC, least).signed(statisticsMostInUTC, most)
}

// ofFloats is in Java's order, in which NaN is the greatest, and the two zeros differ.
func (s *summary) ofFloats() message {
	least, most := s.leastFloat, s.mostFloat
	switch {
	case math.IsNaN(least):
		least = math.Inf(-1)
	case least == 0:
		least = math.Copysign(0, -1)
	}
	if most == 0 {
		most = 0
	}
	return message{}.float(statisticsLeast, least).float(statisticsMost, most).float(statisticsSum, s.floatSum)
}

// isHigh reports whether a character comes before the supplementary ones, such as emoji, in UTF-8, but after them in Java.
func isHigh(r rune) bool { return r >= 0xe000 && r <= 0xffff }

func isSupplementary(r rune) bool { return r > 0xffff }

// textBounds hold in both of those orders.
func (s *summary) textBounds() (least, most []byte) {
	least, most = s.text.Loose()
	if i := bytes.IndexFunc(least, isHigh); i >= 0 {
		least = least[:i]
	}
	if i := bytes.IndexFunc(most, isSupplementary); i >= 0 {
		most = columnar.Above(most[:i])
	}
	greatest := string(utf8.MaxRune)
	if s.startsHigh {
		greatest = "\xff" // no character is the last in both, but Java reads this byte as U+FFFD
	}
	if most == nil {
		most = bytes.Repeat([]byte(greatest), len(s.text.Most))
	}
	return least, most
}

// ofText fills the greatest of a char column, as Hive does the value that it looks for.
func (s *summary) ofText(t *record.Type) message {
	least, most := s.textBounds()
	if missing := t.Length - utf8.RuneCount(most); t.Has(record.Padded) && missing > 0 {
		most = append(bytes.Clone(most), bytes.Repeat([]byte(" "), min(missing, 255))...)
	}
	return message{}.bytes(statisticsLeast, least).bytes(statisticsMost, most).signed(statisticsSum, s.total)
}
