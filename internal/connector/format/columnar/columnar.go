// Package columnar is what Parquet and ORC share: their types, and making rows of a job's columns from groups of a file's.
package columnar

import (
	"errors"
	"fmt"
	"io"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Format is Parquet or ORC.
type Format struct {
	// Open reads a file's footer, and checks the sizes in it.
	Open func(in io.ReaderAt, size int64) (Table, error)
	// Start begins a file. Its columns have types from [TypeFor].
	Start func(out io.Writer, columns []record.Column, options *format.WriteOptions) format.Encoder
	// Check says why it cannot hold a timestamp that is within its column's range.
	Check func(micros int64, options *format.WriteOptions) error
	// HasTime is set if the time of day is read back as such.
	HasTime bool
	// GroupName is its word for a group of rows.
	GroupName string
}

// A Table is an open file.
type Table interface {
	Fields() []Field
	Groups() []Group
	// Cursors reads some of a group's fields through in, which has the file's offsets.
	Cursors(in io.ReaderAt, group int, fields []int) ([]Cursor, error)
}

// A Field is a column at the top of a file's schema.
type Field struct {
	// Column has the kind Null if the file gives it no type, as it has no values.
	record.Column
	// Unreadable, if set, names its type, such as "an interval".
	Unreadable string
}

// A Group is a row group or a stripe.
type Group struct{ Rows, Offset, Length int64 }

// A Cursor gives a column's values in order. Each is valid until the next.
type Cursor interface {
	// Next may give a value together with [ErrRounded].
	Next() (record.Value, error)
}

// ErrRounded comes with a time that had nanoseconds.
var ErrRounded = errors.New("rounded to microseconds")

// Limits of what a file may claim.
const (
	MaxFooterBytes = 64 << 20
	// MaxBlockBytes bounds a page or a dictionary.
	MaxBlockBytes = 256 << 20
	// MaxDepth is how deep lists, maps and structs may nest.
	MaxDepth = 64
)

// GroupBytes is the size at which a group that is being written ends. It is held in memory until then.
const GroupBytes = 16 << 20

// Damaged returns the error of a file that breaks its format's rules.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("the file is cut short or damaged: "+format, args...)
}

// Micros rounds a time to microseconds.
func Micros(kind record.Kind, micros, nanos int64) (record.Value, error) {
	micros, nanos = micros+nanos/1000, nanos%1000
	if nanos < 0 {
		micros, nanos = micros-1, nanos+1000
	}
	if nanos == 0 {
		return record.Value{Kind: kind, N: micros}, nil
	}
	return record.Value{Kind: kind, N: micros + nanos/500}, ErrRounded
}

// MaxSeconds is the furthest from 1970 that a time may be, with room to count it in microseconds.
const MaxSeconds = 9_000_000_000_000
