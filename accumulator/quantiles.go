package accumulator

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch"
)

const (
	quantilesKind = "quantiles"
	// sketchAccuracy leaves room within the promised 1% for rounding the result.
	sketchAccuracy = 0.005
)

// Quantiles estimates the median and other quantiles, each within 1% of its true
// value. It is a DDSketch. The zero value is empty.
type Quantiles struct{ sketch *ddsketch.DDSketch }

func (q *Quantiles) ready() *ddsketch.DDSketch {
	if q.sketch == nil {
		q.sketch, _ = ddsketch.LogUnboundedDenseDDSketch(sketchAccuracy) // which is in range
	}
	return q.sketch
}

// Add adds a number. It leaves out NaN and the infinities.
func (q *Quantiles) Add(f float64) {
	if sketch := q.ready(); finite(f) {
		largest := sketch.MaxIndexableValue()
		_ = sketch.Add(max(min(f, largest), -largest)) // which it can take
	}
}

// Quantile returns the estimate for a share from 0 to 1, to four digits, or NaN if
// there is none. As in SQL's percentile_disc, it is of the least value that has at
// least that share of the values at or below it.
func (q *Quantiles) Quantile(share float64) float64 {
	if q.sketch == nil || q.sketch.IsEmpty() || !(share >= 0 && share <= 1) {
		return math.NaN()
	}
	// The sketch's own method takes a lower rank, which in a few rows hides an outlier.
	rank := max(math.Ceil(share*q.sketch.GetCount()), 1) - 1
	negative, positive := q.sketch.GetNegativeValueStore(), q.sketch.GetPositiveValueStore()
	var value float64
	negatives := negative.TotalCount()
	notPositive := negatives + q.sketch.GetZeroCount()
	if rank < negatives {
		value = -q.sketch.Value(negative.KeyAtRank(negatives - 1 - rank))
	} else if rank >= notPositive {
		value = q.sketch.Value(positive.KeyAtRank(rank - notPositive))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 3, 64), 64)
	return rounded
}

// Estimated returns true.
func (*Quantiles) Estimated() bool { return true }

// Kind returns "quantiles".
func (*Quantiles) Kind() string { return quantilesKind }

// Merge implements [Accumulator].
func (q *Quantiles) Merge(other Accumulator) error {
	o, err := sameKind(q, other)
	if err != nil || o.sketch == nil {
		return err
	}
	return q.ready().MergeWith(o.sketch)
}

// Clone implements [Accumulator].
func (q *Quantiles) Clone() Accumulator {
	if q.sketch == nil {
		return new(Quantiles)
	}
	return &Quantiles{q.sketch.Copy()}
}

// Reset implements [Accumulator].
func (q *Quantiles) Reset() { *q = Quantiles{} }

// MarshalJSON returns an object with p25, p50, p75, p90, p95 and p99, or null if
// nothing was added.
func (q *Quantiles) MarshalJSON() ([]byte, error) {
	if q.sketch == nil || q.sketch.IsEmpty() {
		return []byte("null"), nil
	}
	values := map[string]float64{}
	for _, percent := range []int{25, 50, 75, 90, 95, 99} {
		values["p"+strconv.Itoa(percent)] = q.Quantile(float64(percent) / 100)
	}
	return json.Marshal(values)
}

// MarshalBinary implements [Accumulator].
func (q *Quantiles) MarshalBinary() ([]byte, error) {
	data := []byte{formSketch}
	if q.sketch != nil {
		q.sketch.Encode(&data, true) // the kind's name stands for the mapping
	}
	return data, nil
}

// UnmarshalBinary implements [Accumulator].
func (q *Quantiles) UnmarshalBinary(data []byte) error {
	q.Reset()
	if len(data) == 0 || data[0] != formSketch {
		return errDamaged
	}
	return q.ready().DecodeAndMergeWith(data[1:])
}
