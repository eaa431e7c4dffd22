package accumulator

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
)

const (
	averageKind = "average"
	// averagePlaces is how many more places a mean of decimals has than their sum.
	averagePlaces = 16
)

// Average is a mean. It keeps the sum and the count, so merging loses nothing.
// The zero value is empty.
type Average struct {
	floats Double
	exact  Decimal
	counts averageCounts
}

// averageCounts say how many numbers were added by each method.
type averageCounts struct{ Floats, Ints, Decimals int64 }

// Add adds a floating-point number.
func (a *Average) Add(f float64) {
	a.floats.Add(f)
	a.counts.Floats++
}

// AddInt adds an integer, exactly.
func (a *Average) AddInt(n int64) {
	a.exact.term.SetInt64(n)
	a.exact.addTerm(0)
	a.counts.Ints++
}

// AddDecimal adds an exact number. It fails, and adds nothing, if n is not a numeral.
func (a *Average) AddDecimal(n Numeral) error {
	err := a.exact.Add(n)
	if err == nil {
		a.counts.Decimals++
	}
	return err
}

// Count returns how many numbers were added.
func (a *Average) Count() int64 { return a.counts.Floats + a.counts.Ints + a.counts.Decimals }

// Float64 returns the mean, or NaN if there is none.
func (a *Average) Float64() float64 {
	if a.Count() == 0 {
		return math.NaN()
	}
	exact, _ := strconv.ParseFloat(a.exactShare(), 64) // one too large is an infinity
	return exact + a.floats.Float64()/float64(a.Count())
}

func (a *Average) exactShare() string {
	return a.exact.dividedBy(a.Count(), a.exact.scale+averagePlaces)
}

// Kind returns "average".
func (*Average) Kind() string { return averageKind }

// Merge implements [Accumulator].
func (a *Average) Merge(other Accumulator) error {
	o, err := sameKind(a, other)
	if err != nil {
		return err
	}
	a.counts = averageCounts{
		a.counts.Floats + o.counts.Floats, a.counts.Ints + o.counts.Ints, a.counts.Decimals + o.counts.Decimals,
	}
	return errors.Join(a.floats.Merge(&o.floats), a.exact.Merge(&o.exact))
}

// Clone implements [Accumulator].
func (a *Average) Clone() Accumulator {
	clone := new(Average)
	_ = clone.Merge(a) // the kinds are the same
	return clone
}

// Reset implements [Accumulator].
func (a *Average) Reset() { *a = Average{} }

// MarshalJSON returns null if nothing was added, a string if decimals and no floats
// were, and otherwise a number.
func (a *Average) MarshalJSON() ([]byte, error) {
	if a.Count() == 0 {
		return []byte("null"), nil
	}
	if a.counts.Floats > 0 {
		return floatJSON(a.Float64())
	}
	mean := a.exactShare()
	for spare := averagePlaces; spare > 0 && mean[len(mean)-1] == '0'; spare-- {
		mean = mean[:len(mean)-1]
	}
	mean = strings.TrimSuffix(mean, ".")
	if a.counts.Decimals == 0 {
		return []byte(mean), nil
	}
	return json.Marshal(mean)
}

// MarshalBinary implements [Accumulator].
func (a *Average) MarshalBinary() ([]byte, error) {
	data, err := a.floats.MarshalBinary()
	if err == nil {
		data, err = binary.Append(data, binary.BigEndian, a.counts)
	}
	return append(data, a.exact.String()...), err
}

// UnmarshalBinary implements [Accumulator].
func (a *Average) UnmarshalBinary(data []byte) error {
	size, err := binary.Decode(data[min(len(data), doubleSize):], binary.BigEndian, &a.counts)
	if err != nil {
		return errDamaged
	}
	return errors.Join(a.floats.UnmarshalBinary(data[:doubleSize]), a.exact.UnmarshalBinary(data[doubleSize+size:]))
}
