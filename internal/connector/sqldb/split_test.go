package sqldb_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/test/property"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

// The servers themselves compare the keys, each by its own collation.
func TestSplitsPartitionAnyKeySet(t *testing.T) {
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		reader := connectortest.TableReader(t, db, "t")
		driver := reader.Connections[0].Servers[0].Dialect
		db.Exec("CREATE TABLE t (id int, whole bigint, word varchar(9), fraction double precision)")
		orNull := func(literals *rapid.Generator[string]) *rapid.Generator[string] {
			return rapid.OneOf(literals, literals, literals, rapid.Just("NULL"))
		}
		literals := []*rapid.Generator[string]{
			orNull(rapid.Map(rapid.Int64(), func(n int64) string { return fmt.Sprint(n) })),
			orNull(rapid.Map(rapid.StringOfN(rapid.SampledFrom([]rune(`aAbZ 09é中😀'\%`)), 0, 3, -1), driver.QuoteText)),
			orNull(rapid.Map(rapid.Float64Range(-1e20, 1e20), func(f float64) string { return fmt.Sprintf("%.17e", f) })),
		}
		property.Check(t, func(rt *rapid.T) {
			rows := rapid.IntRange(0, 30).Draw(rt, "rows")
			db.Exec("DELETE FROM t")
			for id := range rows {
				values := []string{fmt.Sprint(id)}
				for _, literal := range literals {
					values = append(values, literal.Draw(rt, "key"))
				}
				db.Exec("INSERT INTO t VALUES (" + strings.Join(values, ", ") + ")")
			}
			key := rapid.SampledFrom([]string{"whole", "word", "fraction"}).Draw(rt, "splitPk")
			reader.SplitKey.Text = key
			source := connectortest.OpenSource(t, reader)
			defer source.Close()
			read := connectortest.ReadAll(t, source, rapid.IntRange(2, 4).Draw(rt, "channels"))
			seen := map[int64]bool{}
			for _, row := range read {
				seen[row[0].N] = true
			}
			if len(read) != rows || len(seen) != rows {
				rt.Fatalf("%d rows were read, %d of them distinct, of %d", len(read), len(seen), rows)
			}
		})
	})
}
