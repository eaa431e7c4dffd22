package files

import (
	"math"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/released"
)

func TestTheRecordsOfAReleasedHiddenFolderOpenWhole(t *testing.T) {
	released.OpensWhole[baseFile](t, "hidden_folder.json")
	if publicationSlot != math.MinInt32+1 || sealSlot != math.MinInt32+2 {
		t.Errorf("the folder's own slots have moved to %d and %d", publicationSlot, sealSlot)
	}
}
