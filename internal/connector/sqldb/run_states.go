package sqldb

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector"
)

var _ connector.StateLister = (*stateStore)(nil)

func (b *stateStore) OtherRunStates(ctx context.Context) (bodies [][]byte, err error) {
	query := fmt.Sprintf("SELECT body FROM %s WHERE slot = %d AND job_key <> '%s'", b.table, connector.RunStateSlot, b.db.key)
	err = b.db.with(ctx, func(conn Conn) error {
		rows, err := conn.Query(ctx, query)
		for _, row := range rows {
			bodies = append(bodies, []byte(row[0]))
		}
		return err
	})
	return bodies, err
}
