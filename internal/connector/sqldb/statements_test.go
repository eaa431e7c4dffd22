package sqldb_test

import (
	"io"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// pgconn's CopyFrom returns on a broken connection while its goroutine reads on.
func TestAStreamLeavesRowsAloneOnceTheyAreTakenBack(t *testing.T) {
	batch := record.NewBatch(1)
	batch.Append(record.IntValue(7))
	stream := sqldb.RowStream{Head: []byte("<"), Tail: []byte(">"), Append: func(dst []byte, rows record.Rows, row int) []byte {
		return rows.Value(row, 0).AppendText(dst, nil)
	}}
	stream.Lend(batch.Rows(0, 1))
	if got, err := io.ReadAll(&stream); string(got) != "<7>" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	stream.Lend(batch.Rows(0, 1))()
	batch.Truncate(0)
	if got, err := io.ReadAll(&stream); len(got) > 0 || err == nil {
		t.Errorf("got %s, %v", got, err)
	}
}
