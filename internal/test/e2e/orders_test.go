package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const ordersColumns = `(id bigint PRIMARY KEY, customer_id int NOT NULL, quantity int NOT NULL, amount decimal(12,2) NOT NULL,
	weight_kg double precision NOT NULL, status varchar(16) NOT NULL, customer_name varchar(64) NOT NULL, address varchar(128) NOT NULL,
	note text, ship_date date, created_at %[1]s NOT NULL, is_paid boolean NOT NULL)`

// Rows average 160 bytes as CSV. Some notes are NULL, or hold what CSV and bulk
// loads must escape.
const ordersRows = `SELECT n, crc32(n) % 250000, n % 20, crc32(-n) % 5000000 / 100 - 200, crc32(n) / 7e7,
	elt(1 + n % 3, 'new', 'shipped', 'delivered'), if(n % 50 = 0, '欧阳明', concat('Customer ', n % 9973)), concat(n % 9999, ', Road ', md5(n)),
	CASE n % 10 WHEN 0 THEN elt(1 + n % 7, 'two\nlines', 'tab\t\\N', '', '📦\r\n', 'NULL', '"quoted"', ' ') WHEN 1 THEN NULL WHEN 2 THEN NULL
		WHEN 3 THEN NULL ELSE left(sha1(n), 30) END,
	if(n % 9 = 0, NULL, DATE '2024-01-01' + INTERVAL n % 400 DAY), TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n * 30000017 MICROSECOND, n % 4 > 0 FROM `

// A chain takes one table from MySQL to PostgreSQL to CSV to SQLite.
type chain struct {
	my, pg, lite *testserver.DB
	hops         []hop
}

type hop struct{ name, job string }

func newChain(u *user, rows int) chain {
	u.t.Helper()
	c := chain{my: testserver.MySQL(u.t), pg: testserver.PostgreSQL(u.t), lite: testserver.SQLite(u.t)}
	c.my.Exec("CREATE TABLE orders "+fmt.Sprintf(ordersColumns, "datetime(6)"),
		"INSERT INTO orders "+ordersRows+c.my.Numbers(rows)+" ORDER BY n")
	c.pg.Exec("CREATE TABLE orders " + fmt.Sprintf(ordersColumns, "timestamp"))
	c.lite.Exec("CREATE TABLE orders " + fmt.Sprintf(ordersColumns, "datetime"))
	c.hops = []hop{
		{
			"MySQL to PostgreSQL",
			u.job(from(c.my, "orders", `splitPk: "id"`), into(c.pg, "orders", `preSql: "TRUNCATE orders"`), channels(2)),
		},
		{"PostgreSQL to CSV", u.job(from(c.pg, "orders", `splitPk: "id"`), intoCSV(), channels(2))},
		{
			"CSV to SQLite",
			u.job(fromFile("out", "", `nullFormat: ""`), into(c.lite, "orders", `preSql: "DELETE FROM orders"`), channels(2)),
		},
	}
	return c
}

func TestOrdersGoThroughEveryConnector(t *testing.T) {
	u, rows := parallelUser(t), scaled(30_000, 1_000_000)
	c := newChain(u, rows)
	var fingerprints []string
	for _, hop := range c.hops {
		fingerprints = append(fingerprints, u.run(hop.job).verified(rows).altered(0).Fingerprint.Found)
	}
	equal(t, "SQLite's fingerprint against PostgreSQL's", fingerprints[2], fingerprints[0])
	totals := "SELECT count(note), count(ship_date), sum(customer_id), sum(is_paid), sum(length(hex(note))), sum(CAST(round(amount * 100) AS %s)) FROM orders"
	c.lite.Want(fmt.Sprintf(totals, "integer"), c.my.Rows(fmt.Sprintf(totals, "signed"))...)
}

// BenchmarkDiff compares MariaDB with PostgreSQL, against the time that the bare connectors
// take to read both, at the same time and on as many channels.
func BenchmarkDiff(b *testing.B) {
	u, rows := newUser(b), scaled(100_000, 10_000_000)
	c := newChain(u, rows)
	u.run(c.hops[0].job, "--verify", "counts").exits(0)
	for i := range 10 {
		c.pg.Exec(fmt.Sprintf([]string{
			"UPDATE orders SET amount = amount + 0.01 WHERE id = %d", "DELETE FROM orders WHERE id = %d",
			"UPDATE orders SET note = 'x' WHERE id = %d",
		}[i%3], 1+i*(rows/10)))
	}
	c.pg.Exec("VACUUM ANALYZE orders")
	for b.Loop() {
		began := time.Now()
		var readers errgroup.Group
		for _, db := range []*testserver.DB{c.my, c.pg} {
			readers.Go(func() error { return discard(b, db) })
		}
		if err := readers.Wait(); err != nil {
			b.Fatal(err)
		}
		reading := time.Since(began)

		o := u.start("diff", c.hops[0].job)
		peak := peakOf(o.cmd.Process.Pid)
		o.wait().exits(3, "3 missing, 0 extra, 7 changed")
		diffing := time.Since(began) - reading
		b.ReportMetric(reading.Seconds(), "read-s")
		b.ReportMetric(diffing.Seconds(), "diff-s")
		b.ReportMetric(float64(diffing)/float64(reading), "diff/read")
		b.ReportMetric(peak, "peak-MB")
	}
}

// discard reads the orders on two channels, and does nothing with them.
func discard(t testing.TB, db *testserver.DB) error {
	t.Helper()
	ctx := t.Context()
	sources, err := connectortest.TableReader(t, db, "orders").Open(ctx, connector.SourceOptions{Log: connectortest.Quiet})
	if err != nil {
		return err
	}
	source := sources[0]
	defer source.Close()
	splits, err := source.Plan(ctx, connector.PlanOptions{Channels: 2, FindKey: true})
	var channels errgroup.Group
	channels.SetLimit(2)
	for _, split := range splits {
		channels.Go(func() error {
			return source.Read(ctx, split,
				connector.NewEmitter(connector.NewBlock(len(source.Columns())), 0, func(block *connector.Block) (*connector.Block, error) {
					block.Reset()
					return block, nil
				}))
		})
	}
	return errors.Join(err, channels.Wait())
}
