package files_test

import (
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func reach(t *testing.T, url string) error {
	t.Helper()
	location, _, err := files.Connector.Locate(url, new(secret.Scrubber))
	check(t, err)
	return location.(connector.Endpoint).Reach(t.Context(), slog.New(slog.DiscardHandler))
}

func TestReachingAStoreLogsInAndFindsThePath(t *testing.T) {
	kinds := map[string]testserver.LakeKind{"disk": testserver.Disk, "ftp with passwords": testserver.RcloneFTP}
	maps.Copy(kinds, testserver.Lakes)
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			l := kind(t)
			l.Write("in/a.csv", "a\n")
			for _, path := range []string{"in", "in/a.csv", "in/*.csv"} {
				check(t, reach(t, l.URL(path)))
			}
			protocol := l.Config.Protocol
			if err := reach(t, l.URL("missing")); (err == nil) != (protocol == store.S3) {
				t.Errorf("a missing folder gives %v", err)
			}
			if l.Config.Password != "" && l.Config.User != "anonymous" {
				wrong := strings.Replace(l.URL("in"), "@", "wrong@", 1)
				if reach(t, wrong) == nil {
					t.Error("a wrong password was not noticed")
				}
			}
			if protocol == store.S3 && reach(t, strings.Replace(l.URL("in"), "@", "@no-", 1)) == nil {
				t.Error("a missing bucket was not noticed")
			}
		})
	}
}
