package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	binlog "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.EventSource = (*changeLog)(nil)

// firstEvent is where that of each file of a binlog starts.
const firstEvent = 4

func (l *changeLog) ForEvents(context.Context, sqldb.EventOptions) error {
	l.forEvents = true
	return nil
}

func (*changeLog) EventFaults(context.Context) ([]string, error) { return nil, nil }

func (l *changeLog) Begin(ctx context.Context, start sqldb.LogStart) (connector.LogPosition, error) {
	position, err := l.End(ctx)
	if err == nil && start != (sqldb.LogStart{}) {
		position, err = l.find(ctx, start, position)
	}
	if err != nil || !l.first.mariaDB {
		return position, err
	}
	rows, err := l.query(ctx, fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", Dialect{}.QuoteText(position.File), uint32(position.Offset)))
	if err == nil {
		position.GTIDs = rows[0][0]
	}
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
		err := l.skim(ctx, file[0], func(_ string, h *replication.EventHeader) bool {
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
	err := l.skim(ctx, file, func(file string, h *replication.EventHeader) bool {
		if slices.Contains(beginnings, h.EventType) && int64(h.Timestamp) >= since.Unix() {
			found = l.at(file, h.LogPos-h.EventSize)
			return true
		}
		return h.EventType != replication.ROTATE_EVENT && l.at(file, h.LogPos).Reaches(end)
	})
	return found, err
}

// skim shows each event from the start of a file on, with the file that it is in, until it is done.
func (l *changeLog) skim(ctx context.Context, file string, done func(file string, h *replication.EventHeader) bool) error {
	syncer, err := l.newSyncer(func(*replication.RowsEvent, []byte) error { return nil })
	if err != nil {
		return err
	}
	defer syncer.Close()
	events, err := syncer.StartSync(binlog.Position{Name: file, Pos: firstEvent})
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
		if done(file, event.Header) {
			return nil
		}
	}
}
