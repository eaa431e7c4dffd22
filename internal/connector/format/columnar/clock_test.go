package columnar

import (
	"testing"
	"time"
)

func TestOldTimesAreShiftedAsJavaShiftedThem(t *testing.T) {
	for _, c := range []struct {
		zone  string
		year  int
		shift time.Duration
	}{
		{"Asia/Shanghai", 1899, 8 * time.Hour},
		{"Asia/Shanghai", 1988, 9 * time.Hour},
		{"Asia/Kolkata", 1899, 330 * time.Minute},
		{"America/Los_Angeles", 1753, -8 * time.Hour},
		{"Australia/Sydney", 1753, 10 * time.Hour},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		if got := time.Duration(JavaOffset(zone, time.Date(c.year, time.July, 1, 0, 0, 0, 0, time.UTC).Unix())) * time.Second; got != c.shift {
			t.Errorf("%s in %d: got %v, want %v", c.zone, c.year, got, c.shift)
		}
	}
}
