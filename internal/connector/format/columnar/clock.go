package columnar

import (
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// JavaOffset returns the seconds by which a zone is ahead of UTC at an instant, according to
// java.util.TimeZone, which applies today's standard time before 1900.
func JavaOffset(zone *time.Location, seconds int64) int64 {
	const year1900, laterYear = -2_208_988_800, 2037
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	if seconds < year1900 {
		_, january := time.Date(laterYear, time.January, 1, 0, 0, 0, 0, zone).Zone()
		_, july := time.Date(laterYear, time.July, 1, 0, 0, 0, 0, zone).Zone()
		offset = min(january, july)
	}
	return int64(offset)
}

// JavaClock returns what Java takes a zone's clock to show at an instant. Both are in microseconds.
func JavaClock(zone *time.Location, instant int64) int64 {
	return instant + JavaOffset(zone, time.UnixMicro(instant).Unix())*record.MicrosPerSecond
}

// JavaInstant reverses JavaClock. Like Java, it takes the later of two instants. It fails for a time that the clock skipped.
func JavaInstant(zone *time.Location, clock int64) (instant int64, ok bool) {
	const day = 24 * 60 * 60
	seconds := time.UnixMicro(clock).Unix()
	for _, near := range [...]int64{seconds + day, seconds - day, seconds} {
		instant = clock - JavaOffset(zone, near)*record.MicrosPerSecond
		if JavaClock(zone, instant) == clock {
			return instant, true
		}
	}
	return instant, false
}

// CheckClock fails for a time that a zone's clock skipped, if the zone is not nil.
func CheckClock(zone *time.Location, clock int64) error {
	if zone == nil {
		return nil
	}
	if _, exists := JavaInstant(zone, clock); !exists {
		return fmt.Errorf("%s does not exist in %s, where the clocks skipped it", record.Value{Kind: record.DateTime, N: clock}, zone)
	}
	return nil
}
