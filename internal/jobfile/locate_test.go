package jobfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/jobfile"
)

const shopURL = "postgres://etl:hunter2222@db/shop"

func copyJob(t *testing.T, from, to string, secrets *secret.Scrubber) *job.Job {
	t.Helper()
	j, err := jobfile.FromCopy(&connector.Copy{From: from, To: to, Table: "t", Channels: 1}, secrets)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func readingFrom(plugin, url string) string {
	return fmt.Sprintf(`{"job": {"content": [{
		"reader": {"name": "%sreader", "parameter": {"column": ["*"], "connection": [{"jdbcUrl": [%q], "table": ["t"]}]}},
		"writer": {"name": "streamwriter", "parameter": {}}}]}}`, plugin, url)
}

func TestACopyByNameHasTheKeyOfItsURLs(t *testing.T) {
	t.Setenv("WAYBILL_CONNECTION_SHOP", shopURL)
	t.Setenv("WAYBILL_CONNECTION_LAKE", "s3://lake/raw?region=eu")
	t.Setenv("WAYBILL_CONNECTION_FOLDER", "/data/")
	for name, url := range map[string]string{
		"@lake/orders/x.parquet": "s3://lake/raw/orders/x.parquet?region=eu",
		"@folder/shop.db":        "sqlite:/data/shop.db",
	} {
		if copyJob(t, "@shop", name, new(secret.Scrubber)).Key() != copyJob(t, shopURL, url, new(secret.Scrubber)).Key() {
			t.Errorf("%s has another key than %s", name, url)
		}
	}
}

func TestAJobByNameHasTheKeyOfItsURL(t *testing.T) {
	for _, c := range []struct{ plugin, defined, url string }{
		{"postgresql", shopURL, "jdbc:postgresql://db:5432/shop"},
		{"sqlite", "shop.db", "jdbc:sqlite:shop.db"},
	} {
		t.Setenv("WAYBILL_CONNECTION_SHOP", c.defined)
		byName := valid(t, readingFrom(c.plugin, "@shop"), job.Options{})
		if byName.Key() != valid(t, readingFrom(c.plugin, c.url), job.Options{}).Key() {
			t.Errorf("@shop has another key than %s", c.url)
		}
	}
}

func TestAConnectionsPasswordIsMaskedAndStaysOutOfTheRecipe(t *testing.T) {
	t.Setenv("WAYBILL_CONNECTION_SHOP", shopURL)
	ofCopy, ofFile := new(secret.Scrubber), new(secret.Scrubber)
	fromFile, err := jobfile.Parse("job.json", []byte(readingFrom("postgresql", "@shop")), job.Options{}, ofFile)
	if err != nil {
		t.Fatal(err)
	}
	for secrets, j := range map[*secret.Scrubber]*job.Job{ofCopy: copyJob(t, "@shop", "t.csv", ofCopy), ofFile: fromFile} {
		recipe, _ := json.Marshal(j.Recipe)
		if sent := string(recipe) + string(j.Recipe.Text); strings.Contains(sent, "hunter2") || !strings.Contains(sent, "@shop") {
			t.Errorf("the recipe is %s", sent)
		}
		if !j.Recipe.UsesConnections() {
			t.Errorf("%s is not known to use a connection", recipe)
		}
		if masked := secrets.Scrub("hunter2222"); masked != "***" || secrets.Any() {
			t.Errorf("the password shows as %s, and counts as the job's: %t", masked, secrets.Any())
		}
	}
}

func TestNoPathCanFollowTheNameOfADatabase(t *testing.T) {
	t.Setenv("WAYBILL_CONNECTION_SHOP", shopURL)
	_, err := jobfile.FromCopy(&connector.Copy{From: "@shop/orders", To: "t.csv", Channels: 1}, new(secret.Scrubber))
	if !strings.Contains(fmt.Sprint(err), "FROM: the connection @shop, defined in WAYBILL_CONNECTION_SHOP: it is a database") {
		t.Errorf("got %v", err)
	}
}
