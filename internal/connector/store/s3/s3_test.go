package s3_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/store/s3"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

func TestALargeObjectIsRenamedInParts(t *testing.T) {
	l, content := testserver.S3(t), strings.Repeat("0123456789", 1<<20)
	s3.CopyInPartsAbove(1 << 20)
	l.Write("from", content)
	err := l.Store.Rename(t.Context(), l.Path("from"), l.Path("to"))
	if got := fmt.Sprint(err, l.Files(""), l.Uploads(), l.Read("to") == content); got != "<nil> [to] [] true" {
		t.Error(got)
	}
}
