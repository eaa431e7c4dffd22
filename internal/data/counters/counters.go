// Package counters names the accumulators that every run keeps. Attempts add to
// them here, and every count that is shown anywhere is read from them here.
package counters

import (
	"slices"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// The user space has FlinkX's names, and waybill's own in the same style.
const (
	NumRead          = "numRead"
	NumWrite         = "numWrite"
	NumErrors        = "nErrors"
	NumFiltered      = "numFiltered"
	NumAltered       = "numAltered"
	NullErrors       = "nullErrors"
	DuplicateErrors  = "duplicateErrors"
	ConversionErrors = "conversionErrors"
	OtherErrors      = "otherErrors"
	ByteRead         = "byteRead"
	ByteWrite        = "byteWrite"
	ReadDuration     = "readDuration"
	WriteDuration    = "writeDuration"
	SnapshotWrite    = "snapshotWrite"
	// Only an incremental run has these.
	StartLocation = "startLocation"
	EndLocation   = "endLocation"
)

// The system space has Flink's names, and what verdicts are made from.
const (
	NumRecordsIn  = "numRecordsIn"
	NumRecordsOut = "numRecordsOut"
	NumBytesIn    = "numBytesIn"
	NumBytesOut   = "numBytesOut"
	numBytesDirty = "numBytesDirty"
	fingerprint   = "fingerprint"
	// These count rows by what the transformers made of them.
	numTransformed = "numTransformed"
	numRejected    = "numRejected"
	numDropped     = "numDropped"
	// These two are followed by a column's name.
	alteredIn    = "numAltered."
	unforeseenIn = "numUnforeseen."
)

// UserNames lists the user counters in the order in which FlinkX prints them.
var UserNames = []string{
	NumRead, NumWrite, NumErrors, NumFiltered, NumAltered, NullErrors, DuplicateErrors, ConversionErrors, OtherErrors,
	ByteRead, ByteWrite, ReadDuration, WriteDuration, SnapshotWrite,
}

// SystemNames lists the system counters that Flink has too.
var SystemNames = []string{NumRecordsIn, NumRecordsOut, NumBytesIn, NumBytesOut}

// Reserved reports whether a name in the user space is waybill's own.
func Reserved(name string) bool {
	return slices.Contains(UserNames, name) || name == StartLocation || name == EndLocation
}

var causeNames = map[record.Cause]string{
	record.CauseNull: NullErrors, record.CauseDuplicate: DuplicateErrors,
	record.CauseConversion: ConversionErrors, record.CauseOther: OtherErrors,
}

// A Reporter feeds a registry. Its methods are for batches, not for single rows.
type Reporter struct {
	accumulator.Registry
	// err is the first clash between a counter's name and another kind.
	err error
}

// NewReporter returns a reporter whose counters all exist, at zero.
func NewReporter() *Reporter {
	r := new(Reporter)
	for _, name := range UserNames {
		r.add(accumulator.User, name, 0)
	}
	for _, name := range SystemNames {
		r.add(accumulator.System, name, 0)
	}
	return r
}

// Err reports a counter that could not be added to.
func (r *Reporter) Err() error { return r.err }

func (r *Reporter) add(space accumulator.Space, name string, n int64) {
	if counter, err := accumulator.Register(&r.Registry, space, name, new(accumulator.Long)); err == nil {
		counter.Add(n)
	} else if r.err == nil {
		r.err = err
	}
}

// Read counts rows that a source gave.
func (r *Reporter) Read(rows, bytes int64) {
	r.add(accumulator.System, NumRecordsIn, rows)
	r.add(accumulator.System, NumBytesIn, bytes)
	r.add(accumulator.User, NumRead, rows)
	r.add(accumulator.User, ByteRead, bytes)
}

// Written counts rows that the target took, and adds the fingerprint of those sent.
func (r *Reporter) Written(rows, bytes int64, sent *accumulator.Fingerprint) {
	r.add(accumulator.System, NumRecordsOut, rows)
	r.add(accumulator.System, NumBytesOut, bytes)
	r.add(accumulator.User, NumWrite, rows)
	r.add(accumulator.User, SnapshotWrite, rows)
	r.add(accumulator.User, ByteWrite, bytes)
	sum, err := accumulator.Register(&r.Registry, accumulator.System, fingerprint, new(accumulator.Fingerprint))
	if err == nil {
		err = sum.Merge(sent)
	}
	if r.err == nil {
		r.err = err
	}
}

// Filtered counts rows that were rightly left out.
func (r *Reporter) Filtered(rows int64) { r.add(accumulator.User, NumFiltered, rows) }

// Transformed counts the rows that the transformers passed, rejected and dropped.
func (r *Reporter) Transformed(passed, rejected, dropped int64) {
	r.add(accumulator.System, numTransformed, passed)
	r.add(accumulator.System, numRejected, rejected)
	r.add(accumulator.System, numDropped, dropped)
	r.Filtered(dropped)
}

// Dirty counts one dirty row.
func (r *Reporter) Dirty(cause record.Cause, bytes int64) { r.DirtyRows(cause, 1, bytes) }

// DirtyRows counts some that have the same cause.
func (r *Reporter) DirtyRows(cause record.Cause, rows, bytes int64) {
	r.add(accumulator.User, NumErrors, rows)
	r.add(accumulator.User, causeNames[cause], rows)
	r.add(accumulator.System, numBytesDirty, bytes)
}

// Column counts the written values of a column that are not exactly the source's,
// and those whose stored form cannot be foreseen.
func (r *Reporter) Column(name string, altered, unforeseen int64) {
	if altered > 0 {
		r.add(accumulator.User, NumAltered, altered)
		r.add(accumulator.System, alteredIn+name, altered)
	}
	if unforeseen > 0 {
		r.add(accumulator.System, unforeseenIn+name, unforeseen)
	}
}

// Spent counts time in which an attempt was reading, and writing.
func (r *Reporter) Spent(reading, writing time.Duration) {
	r.add(accumulator.User, ReadDuration, reading.Milliseconds())
	r.add(accumulator.User, WriteDuration, writing.Milliseconds())
}
