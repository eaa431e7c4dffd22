package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	binlog "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

const (
	// heartbeatEvery is how soon an idle server says how far its log has come.
	heartbeatEvery = 200 * time.Millisecond
	longestSilence = time.Minute
	// eventsAhead are read before they are needed. Each is usually 8 KiB at most, but holds at least one whole row.
	eventsAhead = 16
)

func (l *changeLog) flavor() string {
	if l.first.mariaDB {
		return binlog.MariaDBFlavor
	}
	return binlog.MySQLFlavor
}

// newSyncer returns a client that logs in as the first connection did, and never tries again by itself.
func (l *changeLog) newSyncer(decodeRows func(*replication.RowsEvent, []byte) error) (*replication.BinlogSyncer, error) {
	const leastID = 1 << 30 // a server ends the connection of any replica whose id another one takes
	server := l.first.server
	config := replication.BinlogSyncerConfig{
		ServerID:                leastID + rand.Uint32N(leastID),
		Flavor:                  l.flavor(),
		Host:                    l.first.host,
		User:                    server.User,
		Password:                string(server.Password),
		Localhost:               "waybill",
		TimestampStringLocation: time.UTC,
		RenderJSONAsMySQLText:   true,
		HeartbeatPeriod:         heartbeatEvery,
		ReadTimeout:             longestSilence,
		DisableRetrySync:        true,
		VerifyChecksum:          true,
		DiscardGTIDSet:          true,
		FillZeroLogPos:          true,
		EventCacheCount:         eventsAhead,
		RowsEventDecodeFunc:     decodeRows,
		Logger:                  logs.Discard,
		Dialer:                  dialOnce(),
	}
	var err error
	if l.encrypted || server.TLS != sqldb.TLSPrefer {
		config.TLSConfig, err = tlsConfig(server, l.first.host)
	}
	return replication.NewBinlogSyncer(config), err
}

// dialOnce keeps a syncer from connecting again as it closes. It would kill its old session by number, which after
// a restart of the server may be one of the application's.
func dialOnce() func(context.Context, string, string) (net.Conn, error) {
	var used atomic.Bool
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, net.ErrClosed
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

// fromSyncer gives its errors the forms that the driver's have.
func fromSyncer(err error) error {
	refusal, refused := errors.AsType[*binlog.MyError](err)
	switch {
	case refused:
		return &mysql.MySQLError{Number: refusal.Code, Message: refusal.Message}
	case errors.Is(err, binlog.ErrBadConn):
		return errLost
	}
	if damaged, ok := errors.AsType[*replication.EventError](err); ok { // whose own text has the event's bytes
		return fmt.Errorf("the event that ends at %d of the binlog cannot be read: %s", damaged.Header.LogPos, damaged.Err)
	}
	return err
}

func (l *changeLog) Read(ctx context.Context, request connector.LogRequest, out *connector.ChangeQueue) error {
	d, err := newLogDecoder(l, &request, out)
	if err != nil {
		return err
	}
	syncer, err := l.newSyncer(d.decodeWantedRows)
	if err != nil {
		return err
	}
	defer syncer.Close()
	events, err := l.start(ctx, syncer, d)
	for err == nil {
		var event *replication.BinlogEvent
		event, err = events.GetEvent(ctx)
		if err == nil {
			err = d.decode(ctx, event)
		}
	}
	err = fromSyncer(err)
	if errorNumber(err) == erLogNotSent {
		return fmt.Errorf("%w: %w", connector.ErrLogLost, err)
	}
	return err
}

// start goes by the file and the offset while the server has them, as they also show a log that has been reset.
// GTIDs lead on from there on a replica that has taken over, or once the file has been purged.
func (l *changeLog) start(ctx context.Context, syncer *replication.BinlogSyncer, d *logDecoder) (*replication.BinlogStreamer, error) {
	from := d.request.From
	files, err := l.query(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return nil, err
	}
	same := from.Server == l.server
	purged := len(files) > 0 && fileNumber(files[0][0]) > fileNumber(from.File)
	switch {
	case same && slices.ContainsFunc(files, func(file []string) bool { return file[0] == from.File }):
		d.position = from
		return syncer.StartSync(binlog.Position{Name: from.File, Pos: uint32(from.Offset)})
	case same && (!purged || from.GTIDs == "" || !l.hasGTIDs()):
		return nil, fmt.Errorf("%w, as the server no longer has the file %s", connector.ErrLogLost, from.File)
	case from.GTIDs == "" || !l.hasGTIDs():
		return nil, fmt.Errorf("%w, as it is that of another server than the one that was followed, and GTIDs are off", connector.ErrLogLost)
	}
	if err := l.checkExecuted(ctx, d.gtids); err != nil {
		return nil, err
	}
	return syncer.StartSyncGTID(d.gtids.Clone())
}

// checkExecuted fails if the server lacks some transactions. It would send its own all the same.
func (l *changeLog) checkExecuted(ctx context.Context, gtids binlog.GTIDSet) error {
	variable := "@@GLOBAL.gtid_executed"
	if l.first.mariaDB {
		variable = "@@GLOBAL.gtid_binlog_pos"
	}
	rows, err := l.query(ctx, "SELECT "+variable)
	if err != nil {
		return err
	}
	executed, err := binlog.ParseGTIDSet(l.flavor(), rows[0][0])
	if err == nil && !executed.Contain(gtids) {
		return fmt.Errorf("%w, as the server lacks transactions that have been applied: it has %s, and they reach %s",
			connector.ErrLogLost, cmp.Or(executed.String(), "none"), gtids)
	}
	return err
}
