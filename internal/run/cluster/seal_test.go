package cluster

import (
	"bytes"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/job"
)

func TestOnlyTheSameTokenOpensWhatIsSealed(t *testing.T) {
	ours, _ := newSealer("one")
	theirs, _ := newSealer("another")
	box, err := seal(ours, &Request{Name: "orders"})
	if err != nil {
		t.Fatal(err)
	}
	if request, err := unseal[Request](ours, box); err != nil || request.Name != "orders" {
		t.Errorf("it opens as %+v, %v", request, err)
	}
	if _, err := unseal[Request](theirs, box); !errors.Is(err, errOtherToken) {
		t.Errorf("another token gives %v", err)
	}
	for i := range box {
		changed := bytes.Clone(box)
		changed[i]++
		if _, err := unseal[Request](ours, changed); err == nil {
			t.Errorf("it opens with byte %d changed", i)
		}
	}
}

func TestWhatTemporalWouldChokeOnIsRefused(t *testing.T) {
	s, _ := newSealer("")
	noise := make([]byte, 2<<20)
	_, _ = rand.Read(noise)
	if _, err := seal(s, &Request{Recipe: job.Recipe{Text: noise}}); err == nil || !strings.Contains(err.Error(), "the limit on Temporal") {
		t.Errorf("a job of 2 MiB gives %v", err)
	}
}
