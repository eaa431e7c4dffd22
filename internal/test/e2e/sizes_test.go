package e2e

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func (u *user) sizeOf(pattern string) (size float64) {
	u.t.Helper()
	for _, name := range u.list(pattern) {
		info, err := os.Stat(u.path(name))
		if err != nil {
			u.t.Fatal(err)
		}
		size += float64(info.Size())
	}
	return size
}

// BenchmarkSizes gives the size of waybill's files as a multiple of that of pyarrow's Parquet, and of the ORC
// that Spark writes with Java's library. Each has the same rows in the same order, and the same codec.
func BenchmarkSizes(b *testing.B) {
	k, spark := newTrack(b, scaled(20_000, 1_000_000)), testserver.Spark(b)
	k.fill(k.orders("orders", k.rows))
	db := k.sources[testserver.PostgreSQLSystem].Exec(`CREATE TABLE few_values AS SELECT (random() * 9)::int AS grade, 'city ' || (random() * 300)::int AS city,
		DATE '2026-01-01' + (id / 5000)::int AS day, (random() * 500)::int / 4.0::float8 AS price, ((random() * 80)::int / 4.0)::numeric(9, 2) AS fee,
		CASE WHEN random() < 0.3 THEN status END AS status, is_paid FROM orders`)
	const rewrite = "import sys, pyarrow.parquet as p; p.write_table(p.read_table(sys.argv[1]), sys.argv[2], compression=sys.argv[3])"
	for b.Loop() {
		for _, table := range []string{"orders", "few_values"} {
			for _, codec := range []string{"none", "snappy", "gzip", "zstd"} {
				for _, name := range []string{"own.parquet", "own.orc"} {
					k.copy(db.Login(), name, "--table", table, "--compression", codec).verified(k.rows)
				}
				k.must(pipeline{testserver.PyArrow(b, "-c", rewrite, k.path("own.parquet"), k.path("other.parquet"), codec)})
				spark.Exec(fmt.Sprintf("INSERT OVERWRITE DIRECTORY 'file://%s' USING orc OPTIONS (compression '%s') SELECT /*+ COALESCE(1) */ * FROM orc.`file://%s`",
					k.path("other"), cmp.Or(map[string]string{"gzip": "zlib"}[codec], codec), k.path("own.orc")))
				fmt.Printf("%-10s  %-6s  Parquet %.3f  ORC %.3f\n", table, codec,
					k.sizeOf("own.parquet")/k.sizeOf("other.parquet"), k.sizeOf("own.orc")/k.sizeOf("other/part*"))
			}
		}
	}
}
