package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/jobfile"
)

func TestACopyFindsTheConnectorOfEachLocation(t *testing.T) {
	for location, want := range map[string]string{
		"MariaDB://db/shop":  "mysql://db:3306/shop t",
		"jdbc:sqlite:shop":   "sqlite:shop t",
		"shop.db":            "sqlite:shop.db t",
		"s3://lake/shop.db":  "s3://lake/shop.db",
		"shop.csv":           "shop.csv",
		"oracle://db/shop":   `TO: the driver "oracle" is not supported`,
		"me:hunter2@db/shop": "TO: give a URL",
	} {
		j, err := jobfile.FromCopy(&connector.Copy{From: "t.csv", To: location, Channels: 1}, new(secret.Scrubber))
		got := fmt.Sprint(err)
		if err == nil {
			got = j.Writer.Name
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", location, got, want)
		}
	}
}

func TestACopyIsRefusedIfItsReaderWouldIgnoreItsFilter(t *testing.T) {
	for from, refused := range map[string]bool{"t.csv": true, "shop.db": false} {
		c := &connector.Copy{From: from, To: "out.csv", Table: "t", Where: "id > 1", Channels: 1}
		if _, err := jobfile.FromCopy(c, new(secret.Scrubber)); (err != nil) != refused {
			t.Errorf("from %s: got %v", from, err)
		}
	}
}
