package orc

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// The lengths of a run, and of a list of values between runs.
const leastRun, mostRun, mostLiterals = 3, 130, 128

// A runWriter makes the first version of the run-length code, which every reader takes. A run of
// integers may rise or fall by a step that fits a byte; one of bytes may not.
type runWriter struct {
	output
	bytes, signed bool
	values        []int64
	// bits are those of a byte that is not full, after a leading 1.
	bits int64
}

func (w *runWriter) add(n int64) {
	w.values = append(w.values, n)
	if len(w.values) == 8*mostLiterals {
		w.encode()
	}
}

func (w *runWriter) addBit(set bool) {
	w.bits = max(w.bits, 1) << 1
	if set {
		w.bits |= 1
	}
	if w.bits > 0xff {
		w.add(w.bits & 0xff)
		w.bits = 0
	}
}

// end encodes all that was added.
func (w *runWriter) end() {
	for w.bits != 0 {
		w.addBit(false)
	}
	w.encode()
}

func (w *runWriter) encode() {
	for values := w.values; len(values) > 0; {
		if n := w.runAt(values, mostRun); n >= leastRun {
			w.content = append(w.content, byte(n-leastRun))
			if !w.bytes {
				w.content = append(w.content, byte(values[1]-values[0]))
			}
			w.put(values[0])
			values = values[n:]
			continue
		}
		n := 1
		for n < min(len(values), mostLiterals) && w.runAt(values[n:], leastRun) < leastRun {
			n++
		}
		w.content = append(w.content, byte(-n))
		for _, value := range values[:n] {
			w.put(value)
		}
		values = values[n:]
	}
	w.values = w.values[:0]
}

// runAt returns how many of the first values make a run.
func (w *runWriter) runAt(values []int64, most int) (n int) {
	if len(values) < leastRun {
		return 0
	}
	step := values[1] - values[0]
	if step != int64(int8(step)) || w.bytes && step != 0 {
		return 0
	}
	for n = 1; n < min(len(values), most); n++ {
		if overflows := values[n] < values[n-1] != (step < 0); values[n]-values[n-1] != step || overflows {
			break
		}
	}
	return n
}

func (w *runWriter) put(n int64) {
	switch {
	case w.bytes:
		w.content = append(w.content, byte(n))
	case w.signed:
		w.content = binary.AppendUvarint(w.content, protowire.EncodeZigZag(n))
	default:
		w.content = binary.AppendUvarint(w.content, uint64(n))
	}
}
