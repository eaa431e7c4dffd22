// Package accumulator holds the values a run counts with.
//
// Each attempt at a split owns a [Registry] and adds to the accumulators in it
// without locking. Between batches it takes a [Snapshot], an immutable copy that
// may cross goroutines and machines. A run's totals are the [Merge] of the
// newest snapshot of every split.
package accumulator

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// An Accumulator is a value that can be built in parts and merged. Merging must
// be associative and commutative, and an empty accumulator must change nothing.
// Each kind has its own Add method. None is safe for concurrent use, except that
// Kind, Clone and the two Marshal methods must change nothing.
//
// A kind may also have either of these methods, and reports then say so:
//
//	Estimated() bool // the result is not exact
//	Omitted() int64  // so many of the values added are not in the result
type Accumulator interface {
	// Kind names the implementation. It is stored, so it must never change.
	Kind() string
	// Merge adds other, which is of the same kind, and keeps no reference to it.
	Merge(other Accumulator) error
	// Clone returns a copy that shares nothing with the original.
	Clone() Accumulator
	// Reset empties the accumulator.
	Reset()

	// The JSON form is the result as people read it.
	json.Marshaler
	// The binary form is the whole state, from which merging can go on.
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

var errDamaged = errors.New("its state is damaged")

var kinds = struct {
	sync.RWMutex
	empty map[string]Accumulator
}{empty: byKind(
	new(Long), new(Double), new(Decimal), new(Average), new(Histogram), new(List), new(Distinct), new(Quantiles),
	new(Fingerprint),
	new(Min[int64]), new(Min[float64]), new(Min[Numeral]), new(Min[string]), new(Min[Ranked]),
	new(Max[int64]), new(Max[float64]), new(Max[Numeral]), new(Max[string]), new(Max[Ranked]),
)}

func byKind(examples ...Accumulator) map[string]Accumulator {
	empty := map[string]Accumulator{}
	for _, example := range examples {
		empty[example.Kind()] = example
	}
	return empty
}

// RegisterKind lets snapshots that hold accumulators of example's kind be
// decoded. Call it from an init function. It panics if the kind's name is taken.
func RegisterKind(example Accumulator) {
	kinds.Lock()
	defer kinds.Unlock()
	if _, taken := kinds.empty[example.Kind()]; taken {
		panic(fmt.Sprintf("accumulator: kind %q is already registered", example.Kind()))
	}
	empty := example.Clone()
	empty.Reset()
	kinds.empty[example.Kind()] = empty
}

func newOfKind(kind string) (Accumulator, error) {
	kinds.RLock()
	defer kinds.RUnlock()
	empty, ok := kinds.empty[kind]
	if !ok {
		return nil, fmt.Errorf("kind %q is not registered", kind)
	}
	return clone(empty), nil
}

// sameKind converts the argument of a Merge method to the receiver's type.
func sameKind[A Accumulator](receiver A, other Accumulator) (A, error) {
	same, ok := other.(A)
	if !ok {
		return same, fmt.Errorf("cannot merge kind %s into kind %s", other.Kind(), receiver.Kind())
	}
	return same, nil
}
