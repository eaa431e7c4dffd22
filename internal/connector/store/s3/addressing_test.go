package s3

import (
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

func TestTheBucketIsInTheHostWhereSuchAHostExists(t *testing.T) {
	exists := func(host string) bool { return host != "lake.minio.test" }
	for _, c := range []struct {
		addressing store.Addressing
		endpoint   string
		inHost     bool
	}{
		{"", "cos.test", true},
		{"", "minio.test", false},
		{"", "minio", false},
		{"", "127.0.0.1", false},
		{store.PathStyle, "cos.test", false},
		{store.HostStyle, "minio", true},
	} {
		if got := lookupOf(&store.Config{Host: "lake", Addressing: c.addressing}, c.endpoint, exists); got == minio.BucketLookupDNS != c.inHost {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}
