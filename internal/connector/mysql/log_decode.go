package mysql

import (
	"context"
	"fmt"
	"time"

	binlog "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
)

// A logDecoder turns the events of a binlog into changes.
type logDecoder struct {
	log     *changeLog
	request *connector.LogRequest
	out     *connector.ChangeQueue
	// wanted has the index of each table whose changes are. It is also read by the syncer's goroutine, and never changes.
	wanted map[schema.Name]int
	// layouts has the last one of each table.
	layouts map[int]*layout
	values  valueDecoder

	// file is the one that is being sent, and created the time at which it was begun.
	file    string
	created uint32
	// position is the last that was marked. gtids is nil unless the server has them.
	position connector.LogPosition
	gtids    binlog.GTIDSet
	open     *transaction
}

// A transaction is a group of events.
type transaction struct {
	gtid string
	at   time.Time
	// begun is set unless it is one statement, which no event follows to end it.
	begun bool
	// changed has the tables whose rows it has changed.
	changed map[int]bool
	// redefines is set if the tables must be described again once it has ended.
	redefines bool
}

func newLogDecoder(l *changeLog, request *connector.LogRequest, out *connector.ChangeQueue) (d *logDecoder, err error) {
	d = &logDecoder{log: l, request: request, out: out, wanted: map[schema.Name]int{}, layouts: map[int]*layout{}}
	d.values = valueDecoder{log: l, decoder: decoder{conn: &conn{dialect: l.first.dialect, session: session{fixed: true}}}}
	for i, table := range request.Tables {
		if table.Was != nil {
			d.wanted[l.keyOf(l.tables[i].ID)] = i
		}
	}
	d.position.GTIDs = request.From.GTIDs
	if l.hasGTIDs() {
		d.gtids, err = binlog.ParseGTIDSet(l.flavor(), request.From.GTIDs)
	}
	return d, err
}

func (d *logDecoder) tableOf(m *replication.TableMapEvent) (table int, wanted bool) {
	table, wanted = d.wanted[d.log.keyOf(schema.Name{Schema: string(m.Schema), Name: string(m.Table)})]
	return table, wanted
}

// decodeWantedRows passes over the rows of other tables, whose types may not even be known to the library.
func (d *logDecoder) decodeWantedRows(e *replication.RowsEvent, data []byte) error {
	start, err := e.DecodeHeader(data)
	if err != nil {
		return err
	}
	if _, wanted := d.tableOf(e.Table); !wanted {
		return nil
	}
	return e.DecodeData(start, data)
}

func (d *logDecoder) decode(ctx context.Context, event *replication.BinlogEvent) error {
	h := event.Header
	switch e := event.Event.(type) {
	case *replication.RotateEvent:
		d.file = string(e.NextLogName)
	case *replication.FormatDescriptionEvent:
		return d.openFile(h)
	case *replication.HeartbeatEvent:
		d.markIdle(max(h.LogPos, uint32(e.Offset)))
	case *replication.MariadbGTIDEvent:
		d.begin(h, &transaction{gtid: e.GTID.String(), begun: !e.IsStandalone()})
	case *replication.GTIDEvent:
		return d.beginWith(h, e)
	case *replication.GtidTaggedLogEvent:
		return d.beginWith(h, &e.GTIDEvent)
	case *replication.RowsEvent:
		return d.addRows(ctx, e)
	case *replication.QueryEvent:
		return d.runStatement(ctx, h, e)
	case *replication.XIDEvent:
		return d.commit(h)
	case *replication.TransactionPayloadEvent:
		return d.unpack(ctx, h, e)
	case *replication.ExecuteLoadQueryEvent:
		return fmt.Errorf("%w: the log has a LOAD DATA in place of its rows, as a session has another binlog_format", connector.ErrUnfollowable)
	}
	switch h.EventType {
	case replication.XA_PREPARE_LOG_EVENT:
		return d.prepare(h, event.RawData)
	case replication.INCIDENT_EVENT:
		return fmt.Errorf("%w, as the server has noted in it that some are missing", connector.ErrLogLost)
	}
	return nil
}

// openFile fails if the file of the checkpoint has been replaced by another of its name.
func (d *logDecoder) openFile(h *replication.EventHeader) error {
	d.created = h.Timestamp
	if d.position.File != d.file {
		return nil
	}
	if d.position.Created != 0 && d.position.Created != d.created {
		return fmt.Errorf("%w, as %s has been begun anew since the checkpoint", connector.ErrLogLost, d.file)
	}
	d.mark(uint32(d.position.Offset), time.Time{})
	return nil
}

// mark never goes back, although the server may send the start of a file before the position that it was asked for.
func (d *logDecoder) mark(offset uint32, at time.Time) {
	next := d.log.at(d.file, offset)
	if next.Offset >= d.position.Offset {
		next.Created, next.GTIDs = d.created, d.position.GTIDs
		d.position = next
	}
	d.out.Mark(d.position, at)
}

func (d *logDecoder) markIdle(offset uint32) {
	if d.open == nil {
		d.mark(offset, time.Time{})
	}
}

func (d *logDecoder) begin(h *replication.EventHeader, t *transaction) {
	if t.at.IsZero() {
		t.at = time.Unix(int64(h.Timestamp), 0)
	}
	d.open = t
	d.mark(h.LogPos-h.EventSize, t.at)
}

func (d *logDecoder) beginWith(h *replication.EventHeader, e *replication.GTIDEvent) error {
	t := &transaction{at: e.ImmediateCommitTime()}
	if h.EventType != replication.ANONYMOUS_GTID_EVENT {
		gtid, err := e.GTIDNext()
		if err != nil {
			return err
		}
		t.gtid = gtid.String()
	}
	d.begin(h, t)
	return nil
}

func (d *logDecoder) commit(h *replication.EventHeader) error {
	t := d.open
	if t == nil {
		return errOutOfStep
	}
	d.open, d.position.GTIDs = nil, ""
	if d.gtids != nil && t.gtid != "" {
		if err := d.gtids.Update(t.gtid); err != nil {
			return err
		}
		d.position.GTIDs = d.gtids.String()
	}
	d.mark(h.LogPos, t.at)
	if t.redefines {
		return connector.ErrRedefined
	}
	return nil
}

var errOutOfStep = fmt.Errorf("%w, as the checkpoint does not lie between two of its transactions", connector.ErrLogLost)

// prepare ends the first phase of an XA transaction, which may be its only one.
func (d *logDecoder) prepare(h *replication.EventHeader, raw []byte) error {
	onePhase := len(raw) > replication.EventHeaderSize && raw[replication.EventHeaderSize] != 0
	if d.open != nil && len(d.open.changed) > 0 && !onePhase {
		return fmt.Errorf("%w: an XA transaction has changed a table, and the log has its rows before it is known to commit", connector.ErrUnfollowable)
	}
	return d.commit(h)
}

// unpack gives the events of a compressed transaction the position of the whole.
func (d *logDecoder) unpack(ctx context.Context, h *replication.EventHeader, e *replication.TransactionPayloadEvent) error {
	for _, inner := range e.Events {
		inner.Header.LogPos = h.LogPos
		if err := d.decode(ctx, inner); err != nil {
			return err
		}
	}
	return nil
}

// add notes the table in the open transaction.
func (d *logDecoder) add(ctx context.Context, change connector.Change, before, after connector.RowImage) error {
	if d.open == nil {
		return errOutOfStep
	}
	if d.open.changed == nil {
		d.open.changed = map[int]bool{}
	}
	d.open.changed[change.Table] = true
	return d.out.Add(ctx, change, before, after)
}
