package mysql

import (
	"context"
	"slices"
	"strconv"
	"time"

	binlog "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var (
	_ sqldb.EventSource  = (*changeLog)(nil)
	_ sqldb.StatementLog = (*changeLog)(nil)
)

// firstEvent is where that of each file of a binlog starts.
const firstEvent = 4

func (l *changeLog) ForEvents(context.Context, sqldb.EventOptions) error {
	l.forEvents = true
	for i := range l.tables {
		l.tables[i].NoRollback = false // which matters only to a snapshot
	}
	return nil
}

// EventFaults looks at the tables again, since a table or a column may be new.
func (l *changeLog) EventFaults(context.Context) (faults []string, _ error) {
	for i := range l.tables {
		faults = append(faults, l.tables[i].faults()...)
	}
	return faults, nil
}

func (l *changeLog) Begin(ctx context.Context, start sqldb.LogStart) (connector.LogPosition, error) {
	position, err := l.End(ctx)
	if err == nil && start != (sqldb.LogStart{}) {
		position, err = l.find(ctx, start, position)
	}
	if err != nil || !l.first.mariaDB {
		return position, err
	}
	position.GTIDs, err = l.gtidsAt(ctx, position)
	return position, err
}

func (l *changeLog) find(ctx context.Context, start sqldb.LogStart, end connector.LogPosition) (none connector.LogPosition, _ error) {
	files, err := l.query(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return none, err
	}
	if start.File == "" {
		return l.findTime(ctx, files, start.Time, end)
	}
	i := slices.IndexFunc(files, func(file []string) bool { return file[0] == start.File })
	if i < 0 {
		return none, config.Place{}.Errorf("the job starts in the file %s, but the server's binlog goes from %s to %s", start.File, files[0][0], end.File)
	}
	if size, _ := strconv.ParseUint(files[i][1], 10, 64); start.Offset > size { // the server has spelled it
		return none, config.Place{}.Errorf("the job starts at %d in %s, which has only %d bytes", start.Offset, start.File, size)
	}
	if start.Offset == 0 && !start.Time.IsZero() {
		return l.firstSince(ctx, start.File, start.Time, end)
	}
	return l.at(start.File, uint32(max(start.Offset, firstEvent))), nil
}

// findTime starts in the newest file that was begun before a time.
func (l *changeLog) findTime(ctx context.Context, files [][]string, since time.Time, end connector.LogPosition) (none connector.LogPosition, _ error) {
	var begun int64
	for _, file := range slices.Backward(files) {
		err := l.skim(ctx, l.at(file[0], firstEvent), func(_ string, event *replication.BinlogEvent) bool {
			h := event.Header
			begun = int64(h.Timestamp)
			return h.EventType == replication.FORMAT_DESCRIPTION_EVENT
		})
		if err != nil {
			return none, err
		}
		if begun < since.Unix() || fileNumber(file[0]) == 1 { // before which nothing was ever logged
			return l.firstSince(ctx, file[0], since, end)
		}
	}
	return none, config.Place{}.Errorf("the job starts at %s, but the server's binlog goes back only to %s",
		since.UTC().Format(time.RFC3339), time.Unix(begun, 0).UTC().Format(time.RFC3339))
}

// firstSince returns where the first transaction of a second or a later one begins, or else the end.
func (l *changeLog) firstSince(ctx context.Context, file string, since time.Time, end connector.LogPosition) (connector.LogPosition, error) {
	beginnings := []replication.EventType{
		replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT,
	}
	found := end
	err := l.skim(ctx, l.at(file, firstEvent), func(file string, event *replication.BinlogEvent) bool {
		h := event.Header
		if slices.Contains(beginnings, h.EventType) && int64(h.Timestamp) >= since.Unix() {
			found = l.at(file, h.LogPos-h.EventSize)
			return true
		}
		return l.reaches(file, h, end)
	})
	return found, err
}

func (l *changeLog) reaches(file string, h *replication.EventHeader, end connector.LogPosition) bool {
	return h.EventType != replication.ROTATE_EVENT && l.at(file, h.LogPos).Reaches(end)
}

func (l *changeLog) Retired(ctx context.Context, from, to connector.LogPosition) ([]schema.Name, error) {
	r := &retirements{log: l, written: map[schema.Name]bool{}}
	err := l.skim(ctx, from, func(file string, event *replication.BinlogEvent) bool {
		r.note(event)
		return l.reaches(file, event.Header, to)
	})
	return r.retired, err
}

// retirements collects the tables that are written and then changed.
type retirements struct {
	log     *changeLog
	written map[schema.Name]bool
	retired []schema.Name
}

func (r *retirements) note(event *replication.BinlogEvent) {
	switch e := event.Event.(type) {
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			r.note(inner)
		}
	case *replication.TableMapEvent:
		r.written[r.log.keyOf(schema.Name{Schema: string(e.Schema), Name: string(e.Table)})] = true
	case *replication.QueryEvent:
		s := parseStatement(string(e.Query), string(e.Schema))
		for _, name := range s.tables {
			name = r.log.keyOf(name)
			if s.effect == changesTable && r.written[name] {
				delete(r.written, name)
				r.retired = append(r.retired, name)
			}
		}
	}
}

// skim shows each event from a position on, with the file that it is in, until it is done. It decodes no rows.
func (l *changeLog) skim(ctx context.Context, from connector.LogPosition, done func(file string, event *replication.BinlogEvent) bool) error {
	file := from.File
	syncer, err := l.newSyncer(func(*replication.RowsEvent, []byte) error { return nil })
	if err != nil {
		return err
	}
	defer syncer.Close()
	events, err := syncer.StartSync(binlog.Position{Name: file, Pos: uint32(from.Offset)})
	if err != nil {
		return fromSyncer(err)
	}
	for {
		event, err := events.GetEvent(ctx)
		if err != nil {
			return fromSyncer(err)
		}
		if rotation, ok := event.Event.(*replication.RotateEvent); ok {
			file = string(rotation.NextLogName)
		}
		if done(file, event) {
			return nil
		}
	}
}
