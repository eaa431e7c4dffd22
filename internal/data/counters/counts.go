package counters

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/accumulator"
)

// Counts are the standard accumulators of a snapshot.
type Counts struct {
	Read, Written, Dirty, Filtered, Altered int64
	// Duplicates are among the dirty rows.
	Duplicates            int64
	BytesRead, BytesDirty int64
	// These count rows by what the transformers made of them.
	Transformed, Rejected, Dropped int64
	ReadTime, WriteTime            time.Duration
	Sent                           accumulator.Fingerprint `json:"-"`
}

func long(s accumulator.Snapshot, space accumulator.Space, name string) int64 {
	if counter, ok := accumulator.Get[*accumulator.Long](s, space, name); ok {
		return counter.Int64()
	}
	return 0
}

// Of reads the counts in a snapshot.
func Of(s accumulator.Snapshot) Counts {
	user := func(name string) int64 { return long(s, accumulator.User, name) }
	system := func(name string) int64 { return long(s, accumulator.System, name) }
	counts := Counts{
		Read:        user(NumRead),
		Written:     user(NumWrite),
		Dirty:       user(NumErrors),
		Filtered:    user(NumFiltered),
		Altered:     user(NumAltered),
		Duplicates:  user(DuplicateErrors),
		BytesRead:   user(ByteRead),
		BytesDirty:  system(numBytesDirty),
		Transformed: system(numTransformed),
		Rejected:    system(numRejected),
		Dropped:     system(numDropped),
		ReadTime:    time.Duration(user(ReadDuration)) * time.Millisecond,
		WriteTime:   time.Duration(user(WriteDuration)) * time.Millisecond,
	}
	if sent, ok := accumulator.Get[*accumulator.Fingerprint](s, accumulator.System, fingerprint); ok {
		counts.Sent = *sent
	}
	return counts
}

// Metrics returns the counters of [SystemNames].
func Metrics(s accumulator.Snapshot) map[string]int64 {
	metrics := map[string]int64{}
	for _, name := range SystemNames {
		metrics[name] = long(s, accumulator.System, name)
	}
	return metrics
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
// were discarded. That empties the control totals too.
func Unwritten(s accumulator.Snapshot, controlTotals []string) accumulator.Snapshot {
	written := map[accumulator.Space][]string{
		accumulator.System: {NumRecordsOut, NumBytesOut, fingerprint},
		accumulator.User:   append([]string{NumWrite, SnapshotWrite, ByteWrite, NumAltered}, controlTotals...),
	}
	return selected(s, func(space accumulator.Space, name string, value accumulator.Accumulator) bool {
		if slices.Contains(written[space], name) {
			value.Reset()
		}
		return space != accumulator.System || !strings.HasPrefix(name, alteredIn)
	})
}

// Standard returns a snapshot without the accumulators that a job adds.
func Standard(s accumulator.Snapshot) accumulator.Snapshot {
	return selected(s, func(space accumulator.Space, name string, _ accumulator.Accumulator) bool {
		return space == accumulator.System || Reserved(name)
	})
}

// selected returns a snapshot of the accumulators that keep approves. It may change them.
func selected(s accumulator.Snapshot, keep func(accumulator.Space, string, accumulator.Accumulator) bool) accumulator.Snapshot {
	var registry accumulator.Registry
	for _, space := range []accumulator.Space{accumulator.System, accumulator.User} {
		for name, value := range s.All(space) {
			if keep(space, name, value) {
				_, _ = accumulator.Register(&registry, space, name, value) // the names are distinct
			}
		}
	}
	return registry.Snapshot(s.Tag())
}
