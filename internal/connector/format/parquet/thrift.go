package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// decode reads a struct from the start of data, and returns its length. Its error
// is [io.ErrUnexpectedEOF] if the struct claims more than is there.
func decode[T any](data []byte, into *T) (length int, _ error) {
	w := walker{rest: data}
	w.value(wireStruct, 0)
	if w.err != nil {
		return 0, w.err
	}
	length = len(data) - len(w.rest)
	return length, thrift.Unmarshal(new(thrift.CompactProtocol), data[:length], into)
}

func encode[T any](value *T) []byte {
	data, _ := thrift.Marshal(new(thrift.CompactProtocol), value) // the types are the library's own
	return data
}

// The types of Thrift's compact protocol.
const (
	wireStop = iota
	wireTrue
	wireFalse
	wireByte
	wireI16
	wireI32
	wireI64
	wireDouble
	wireBinary
	wireList
	wireSet
	_
	wireStruct
)

// A walker checks that each length in a struct has bytes to back it, before the library allocates by it.
type walker struct {
	rest    []byte
	structs int
	err     error
}

const mostDepth, mostStructs = 16, 4 << 20

var errMalformed = errors.New("it is malformed")

func (w *walker) skip(n uint64) (first byte) {
	switch {
	case w.err != nil || n == 0:
	case n > uint64(len(w.rest)):
		w.err = io.ErrUnexpectedEOF
	default:
		first, w.rest = w.rest[0], w.rest[n:]
	}
	return first
}

func (w *walker) varint() uint64 {
	n, size := binary.Uvarint(w.rest)
	if size <= 0 {
		size = len(w.rest) + 1
	}
	w.skip(uint64(size))
	return n
}

func (w *walker) value(kind byte, depth int) {
	switch {
	case depth > mostDepth || w.structs > mostStructs:
		w.err = errMalformed
	case kind == wireTrue, kind == wireFalse, kind == wireByte:
		w.skip(1)
	case kind == wireI16, kind == wireI32, kind == wireI64:
		w.varint()
	case kind == wireDouble:
		w.skip(8)
	case kind == wireBinary:
		w.skip(w.varint())
	case kind == wireList, kind == wireSet:
		header := w.skip(1)
		count := uint64(header >> 4)
		if count == 15 {
			count = w.varint()
		}
		for ; count > 0 && w.err == nil; count-- {
			w.value(header&15, depth+1)
		}
	case kind == wireStruct:
		w.structs++
		for header := w.skip(1); header != wireStop; header = w.skip(1) {
			if header>>4 == 0 { // the field's number follows
				w.varint()
			}
			if kind := header & 15; kind != wireTrue && kind != wireFalse {
				w.value(kind, depth+1)
			}
		}
	default:
		w.err = errMalformed
	}
}
