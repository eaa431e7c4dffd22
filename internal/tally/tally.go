// Package tally names the accumulators that every run keeps. Attempts add to
// them here, and every count that is shown anywhere is read from them here.
package tally

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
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
)

// The system space has Flink's names, and what verdicts are made from.
const (
	numRecordsIn  = "numRecordsIn"
	numRecordsOut = "numRecordsOut"
	numBytesIn    = "numBytesIn"
	numBytesOut   = "numBytesOut"
	numBytesDirty = "numBytesDirty"
	fingerprint   = "fingerprint"
	// These two are followed by a column's name.
	alteredIn    = "numAltered."
	unforeseenIn = "numUnforeseen."
)

// UserNames lists the user counters in the order in which FlinkX prints them.
var UserNames = []string{
	NumRead, NumWrite, NumErrors, NumFiltered, NumAltered, NullErrors, DuplicateErrors, ConversionErrors, OtherErrors,
	ByteRead, ByteWrite, ReadDuration, WriteDuration, SnapshotWrite,
}

var causeNames = map[connector.Cause]string{
	connector.CauseNull: NullErrors, connector.CauseDuplicate: DuplicateErrors,
	connector.CauseConversion: ConversionErrors, connector.CauseOther: OtherErrors,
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
	for _, name := range []string{numRecordsIn, numRecordsOut, numBytesIn, numBytesOut} {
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
	r.add(accumulator.System, numRecordsIn, rows)
	r.add(accumulator.System, numBytesIn, bytes)
	r.add(accumulator.User, NumRead, rows)
	r.add(accumulator.User, ByteRead, bytes)
}

// Written counts rows that the target took, and adds the fingerprint of those sent.
func (r *Reporter) Written(rows, bytes int64, sent *accumulator.Fingerprint) {
	r.add(accumulator.System, numRecordsOut, rows)
	r.add(accumulator.System, numBytesOut, bytes)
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

// Dirty counts one dirty row.
func (r *Reporter) Dirty(cause connector.Cause, bytes int64) {
	r.add(accumulator.User, NumErrors, 1)
	r.add(accumulator.User, causeNames[cause], 1)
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

// Counts are the standard accumulators of a snapshot.
type Counts struct {
	Read, Written, Dirty, Filtered, Altered int64
	BytesRead, BytesDirty                   int64
	ReadTime, WriteTime                     time.Duration
	Sent                                    accumulator.Fingerprint
}

// Of reads the counts in a snapshot.
func Of(s accumulator.Snapshot) Counts {
	long := func(space accumulator.Space, name string) int64 {
		if counter, ok := accumulator.Get[*accumulator.Long](s, space, name); ok {
			return counter.Int64()
		}
		return 0
	}
	user := func(name string) int64 { return long(accumulator.User, name) }
	counts := Counts{
		Read: user(NumRead), Written: user(NumWrite), Dirty: user(NumErrors), Filtered: user(NumFiltered), Altered: user(NumAltered),
		BytesRead: user(ByteRead), BytesDirty: long(accumulator.System, numBytesDirty),
		ReadTime: time.Duration(user(ReadDuration)) * time.Millisecond, WriteTime: time.Duration(user(WriteDuration)) * time.Millisecond,
	}
	if sent, ok := accumulator.Get[*accumulator.Fingerprint](s, accumulator.System, fingerprint); ok {
		counts.Sent = *sent
	}
	return counts
}

// AlteredColumns returns how many values of each column were altered.
func AlteredColumns(s accumulator.Snapshot) map[string]int64 { return byColumn(s, alteredIn) }

// UnforeseenColumns names the columns with a value whose stored form cannot be foreseen.
func UnforeseenColumns(s accumulator.Snapshot) []string {
	return slices.Sorted(maps.Keys(byColumn(s, unforeseenIn)))
}

func byColumn(s accumulator.Snapshot, prefix string) map[string]int64 {
	columns := map[string]int64{}
	for name, value := range s.All(accumulator.System) {
		if counter, ok := value.(*accumulator.Long); ok && strings.HasPrefix(name, prefix) {
			columns[name[len(prefix):]] = counter.Int64()
		}
	}
	return columns
}

// Unwritten returns totals with nothing written, for a run whose staged rows
// were discarded.
func Unwritten(s accumulator.Snapshot) accumulator.Snapshot {
	written := []string{NumWrite, SnapshotWrite, ByteWrite, NumAltered, numRecordsOut, numBytesOut, fingerprint}
	var registry accumulator.Registry
	for _, space := range []accumulator.Space{accumulator.System, accumulator.User} {
		for name, value := range s.All(space) {
			if space == accumulator.System && strings.HasPrefix(name, alteredIn) {
				continue
			}
			if slices.Contains(written, name) {
				value.Reset()
			}
			_, _ = accumulator.Register(&registry, space, name, value) // the names are distinct
		}
	}
	return registry.Snapshot(s.Tag())
}
