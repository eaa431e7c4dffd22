// Package property runs property tests from a fixed seed, so that they give the
// same result each time. -rapid.seed and -rapid.checks explore further.
package property

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var seed = sync.OnceValue(func() error {
	if flag.Lookup("rapid.seed").Value.String() != "0" {
		return nil
	}
	return flag.Set("rapid.seed", "1")
})

// Check is [rapid.Check] with a seed.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if err := seed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, holds)
}
