// Package events has binlogreader and pgwalreader, which give a row for each change that a database logs.
//
// Such a job polls. Each poll reads the log from the job's position to its present end, only to count the events and to
// find where a run may stop. If there are any, an ordinary run reads that stretch again. The second reading gives the
// same rows in the same order, so receipts, read-back and resuming work as they do for a file.
package events

import (
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// Connector returns the two plugins. The dialects must include MySQL's and PostgreSQL's.
func Connector(dialects sqldb.Dialects) connector.Connector {
	return connector.Connector{Plugins: []connector.Plugin{
		{
			Names:       []string{"binlog"},
			Dialect:     config.FlinkX,
			ReaderKeys:  binlogKeys,
			ParseReader: func(n config.Node, _ connector.Settings) connector.Reader { return parseBinlog(n, dialects) },
		},
		{
			Names:       []string{"pgwal"},
			Dialect:     config.FlinkX,
			ReaderKeys:  walKeys,
			ParseReader: func(n config.Node, _ connector.Settings) connector.Reader { return parseWAL(n, dialects) },
		},
	}}
}
