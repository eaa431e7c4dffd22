package follow

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
)

func TestACheckpointShowsTheSourceOnlyBetweenItsLastChangeAndItsPosition(t *testing.T) {
	c := &checkpoint{Position: offsetAt(20), LastChange: 10}
	for offset, want := range map[uint64]bool{5: false, 10: false, 11: true, 20: true, 21: false} {
		if got := c.showsSourceAt(offsetAt(offset)); got != want {
			t.Errorf("at %d it gives %v", offset, got)
		}
	}
	if c.showsSourceAt(connector.LogPosition{Server: "other", Offset: 15}) {
		t.Error("it shows the source at a position in another server's log")
	}
}

func TestARecordOfALaterVersionIsRefused(t *testing.T) {
	_, err := decodeRecords(map[int]connector.Entry{connector.CheckpointSlot: {Body: []byte(`{"version":2,"position":7}`)}})
	if err == nil || !strings.Contains(err.Error(), "it has version 2") {
		t.Errorf("got %v", err)
	}
}
