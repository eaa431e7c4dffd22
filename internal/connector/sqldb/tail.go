package sqldb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A Versioner is a Conn to a server that knows which transaction wrote each row.
type Versioner interface {
	// BeginCensus starts a transaction that sees one state of a table, and counts its rows that pass a WHERE clause.
	// It may stop once it has found more than so many transactions.
	BeginCensus(ctx context.Context, table, filter string, most int) (Census, error)
	// WrittenBy returns the condition that one of some transactions wrote a row.
	WrittenBy(transactions []string) string
}

// A Census is the state of a table at one moment.
type Census struct {
	// Definition changes with anything, other than a write, that could change how a row reads.
	Definition string
	// Rows counts the rows by the transaction that wrote them.
	Rows map[string]int64
}

// mostTransactions bounds the size of a census.
const mostTransactions = 100_000

// A tail rests on this: a transaction that has committed can lose rows, but never gain one.
// So if it has as many as were read, those are still there, and unchanged.
type tail struct {
	rows *source
	// read is the census of the last reading.
	read Census
}

var _ connector.Tailer = (*target)(nil)

func (t *target) Tail() connector.Tail {
	if !t.db.dialect.Traits().VersionsRows || t.table.Indirect {
		return nil
	}
	return &tail{rows: t.ownContents()}
}

func (t *tail) Next(ctx context.Context, out *connector.Emitter) (searched time.Duration, err error) {
	s := t.rows
	err = s.db.with(ctx, func(conn Conn) error {
		versioner, began := conn.(Versioner), time.Now()
		census, err := versioner.BeginCensus(ctx, s.from, s.filter(), mostTransactions)
		if err != nil {
			return err
		}
		searched = time.Since(began)
		fresh, err := census.since(t.read)
		if err == nil && fresh != nil {
			err = conn.Read(ctx, s.query(versioner.WrittenBy(fresh)), s.columns, out)
		}
		if err != nil {
			return err
		}
		t.read = census
		return conn.Exec(ctx, "COMMIT")
	})
	return searched, err
}

// since returns the transactions that an earlier census lacks, and fails if any that it had has changed.
func (c Census) since(earlier Census) (fresh []string, _ error) {
	if len(c.Rows) > mostTransactions {
		return nil, fmt.Errorf("over %d transactions have written to the table", mostTransactions)
	}
	if earlier.Rows != nil && c.Definition != earlier.Definition {
		return nil, errors.New("the table's definition has changed")
	}
	for transaction, rows := range earlier.Rows {
		if c.Rows[transaction] != rows {
			return nil, errors.New("some rows that were read have changed since")
		}
	}
	for transaction := range c.Rows {
		if earlier.Rows[transaction] == 0 {
			fresh = append(fresh, transaction)
		}
	}
	return fresh, nil
}
