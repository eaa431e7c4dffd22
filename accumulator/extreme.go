package accumulator

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"strings"
)

// Ordered is what a [Min] or [Max] can hold. Strings are ordered by their bytes,
// and NaN is above every number, as in SQL.
type Ordered interface {
	int64 | float64 | Numeral | string | Ranked
}

// Ranked is text that is ordered by a number: a date by its day, say.
type Ranked struct {
	Rank int64
	Text string
}

// Min is the least value added. The zero value is empty.
type Min[T Ordered] struct{ extreme[T] }

// Max is the greatest value added. The zero value is empty.
type Max[T Ordered] struct{ extreme[T] }

// Add adds v.
func (m *Min[T]) Add(v T) { m.offer(v, -1) }

// Add adds v.
func (m *Max[T]) Add(v T) { m.offer(v, +1) }

// Kind returns "min." followed by long, double, decimal, text or ranked.
func (m *Min[T]) Kind() string { return "min." + m.class() }

// Kind returns "max." followed by long, double, decimal, text or ranked.
func (m *Max[T]) Kind() string { return "max." + m.class() }

// Merge implements [Accumulator].
func (m *Min[T]) Merge(other Accumulator) error {
	o, err := sameKind(m, other)
	if err == nil && o.set {
		m.Add(o.value)
	}
	return err
}

// Merge implements [Accumulator].
func (m *Max[T]) Merge(other Accumulator) error {
	o, err := sameKind(m, other)
	if err == nil && o.set {
		m.Add(o.value)
	}
	return err
}

// Clone implements [Accumulator].
func (m *Min[T]) Clone() Accumulator { return new(*m) }

// Clone implements [Accumulator].
func (m *Max[T]) Clone() Accumulator { return new(*m) }

type extreme[T Ordered] struct {
	value T
	set   bool
}

// Value returns the value, and whether there is one.
func (e *extreme[T]) Value() (T, bool) { return e.value, e.set }

// Reset implements [Accumulator].
func (e *extreme[T]) Reset() { *e = extreme[T]{} }

func (e *extreme[T]) offer(v T, direction int) {
	if !e.set || compare(v, e.value)*direction > 0 {
		e.value, e.set = v, true
	}
}

// compare tells even 1.0 from 1.00, so that the order of merging never shows.
func compare[T Ordered](x, y T) int {
	switch x := any(x).(type) {
	case int64:
		return cmp.Compare(x, as[int64](y))
	case float64:
		y := as[float64](y)
		return cmp.Or(compareFloats(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	case Numeral:
		return cmp.Or(x.Compare(as[Numeral](y)), cmp.Compare(x, as[Numeral](y)))
	case Ranked:
		y := as[Ranked](y)
		return cmp.Or(cmp.Compare(x.Rank, y.Rank), strings.Compare(x.Text, y.Text))
	}
	return strings.Compare(as[string](x), as[string](y))
}

// as converts a value that a type switch has shown to be a U.
func as[U, T Ordered](v T) U {
	u, _ := any(v).(U)
	return u
}

func (e *extreme[T]) class() string {
	switch any(e.value).(type) {
	case int64:
		return longKind
	case float64:
		return doubleKind
	case Numeral:
		return decimalKind
	case Ranked:
		return "ranked"
	}
	return "text"
}

// MarshalJSON returns null if nothing was added, and of a [Ranked] only the text.
func (e *extreme[T]) MarshalJSON() ([]byte, error) {
	if !e.set {
		return []byte("null"), nil
	}
	switch v := any(e.value).(type) {
	case float64:
		return floatJSON(v)
	case Ranked:
		return json.Marshal(v.Text)
	}
	return json.Marshal(e.value)
}

// MarshalBinary implements [Accumulator]. Every class is stored as a word and a text.
func (e *extreme[T]) MarshalBinary() ([]byte, error) {
	if !e.set {
		return []byte{}, nil
	}
	var stored Ranked
	switch v := any(e.value).(type) {
	case int64:
		stored.Rank = v
	case float64:
		stored.Rank = int64(math.Float64bits(v))
	case Numeral:
		stored.Text = string(v)
	case string:
		stored.Text = v
	case Ranked:
		stored = v
	}
	return append(binary.BigEndian.AppendUint64(nil, uint64(stored.Rank)), stored.Text...), nil
}

// UnmarshalBinary implements [Accumulator].
func (e *extreme[T]) UnmarshalBinary(data []byte) error {
	e.Reset()
	if len(data) == 0 {
		return nil
	}
	if len(data) < 8 {
		return errDamaged
	}
	stored := Ranked{int64(binary.BigEndian.Uint64(data)), string(data[8:])}
	switch v := any(&e.value).(type) {
	case *int64:
		*v = stored.Rank
	case *float64:
		*v = math.Float64frombits(uint64(stored.Rank))
	case *Numeral:
		*v = Numeral(stored.Text)
	case *string:
		*v = stored.Text
	case *Ranked:
		*v = stored
	}
	e.set = true
	return nil
}
