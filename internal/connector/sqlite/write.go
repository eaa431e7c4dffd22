package sqlite

import (
	"context"
	"errors"
	"strings"
	"time"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

type loader struct {
	conn   *conn
	plan   *sqldb.WritePlan
	insert *sqlite3.Stmt
	text   []byte
}

func (c *conn) Begin(ctx context.Context, plan *sqldb.WritePlan) (sqldb.Loader, error) {
	if err := c.Exec(ctx, "BEGIN IMMEDIATE"); err != nil {
		return nil, err
	}
	return c.Loader(ctx, plan)
}

func insertOne(plan *sqldb.WritePlan) string {
	verb := "INSERT"
	if plan.Mode == sqldb.Replace {
		verb = "REPLACE"
	} else if plan.Table.OwnMode == sqldb.Insert {
		verb = "INSERT OR ABORT" // rather than undo the whole chunk for one row
	}
	places := "?" + strings.Repeat(", ?", len(plan.Fields)-1)
	return verb + " INTO " + plan.Table.Name + " (" + plan.ColumnList() + ") VALUES (" + places + ")" + plan.OnConflict()
}

// Rehearse prepares the INSERT, with the triggers that it fires.
func (c *conn) Rehearse(ctx context.Context, plan *sqldb.WritePlan) error {
	queryOnly, err := c.Query(ctx, "PRAGMA query_only")
	if err != nil {
		return err
	}
	if c.readOnly() || queryOnly[0][0] == "1" {
		return errors.New("the file, or the session, is read-only")
	}
	defer c.under(ctx)()
	insert, err := c.prepare(insertOne(plan))
	if err != nil {
		return err
	}
	return insert.Close()
}

func (l *loader) Close() { _ = l.insert.Close() } // its error repeats the last Load's

func (l *loader) Load(ctx context.Context, rows record.Rows) (written int64, err error) {
	defer l.conn.under(ctx)()
	for row := range rows.Len() {
		for i := range l.plan.Fields {
			if err := l.bind(i+1, rows.Value(row, l.plan.Fields[i].Index)); err != nil {
				return 0, err
			}
		}
		if err := l.insert.Exec(); err != nil {
			return 0, classifyWriteError(err, row)
		}
		written += l.conn.db.Changes()
	}
	if l.plan.Table.Indirect {
		written = int64(rows.Len()) // SQLite does not count what an INSTEAD OF trigger does
	}
	// A deferred foreign key would fail at COMMIT, too late to tell which row broke it.
	if broken, _, err := l.conn.db.Status(sqlite3.DBSTATUS_DEFERRED_FKS, false); err != nil || broken == 0 {
		return written, err
	}
	return 0, &connector.RowError{Row: -1, Cause: record.CauseOther, Err: errors.New("FOREIGN KEY constraint failed")}
}

func (l *loader) bind(place int, v record.Value) error {
	if v.Kind == record.Decimal {
		v, _ = record.StoredNumber(v.B)
	}
	switch v.Kind {
	case record.Null:
		return l.insert.BindNull(place)
	case record.Bool, record.Int:
		return l.insert.BindInt64(place, v.N)
	case record.Float, record.Float32:
		return l.insert.BindFloat(place, v.Float())
	case record.Bytes:
		if len(v.B) == 0 {
			return l.insert.BindZeroBlob(place, 0)
		}
		return l.insert.BindBlob(place, v.B)
	case record.Text:
	default:
		l.text = v.AppendText(l.text[:0], time.UTC)
		v.B = l.text
	}
	// BindText copies at once; BindRawText would allocate a second copy.
	return l.insert.BindText(place, unsafe.String(unsafe.SliceData(v.B), len(v.B)))
}

func classifyWriteError(err error, row int) error {
	refusal := &connector.RowError{Row: row, Cause: record.CauseOther}
	switch {
	case errors.Is(err, sqlite3.CONSTRAINT_NOTNULL):
		refusal.Cause = record.CauseNull
	case errors.Is(err, sqlite3.CONSTRAINT_UNIQUE), errors.Is(err, sqlite3.CONSTRAINT_PRIMARYKEY):
		refusal.Cause = record.CauseDuplicate
	case errors.Is(err, sqlite3.MISMATCH), errors.Is(err, sqlite3.TOOBIG):
		refusal.Cause = record.CauseConversion
	case !errors.Is(err, sqlite3.CONSTRAINT):
		return err
	}
	reason := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "constraint failed: ")
	if refusal.Cause != record.CauseOther && !strings.Contains(reason, ", ") { // "…: table.column"
		if dot := strings.LastIndexByte(reason, '.'); dot >= 0 {
			refusal.Column = reason[dot+1:]
		}
	}
	refusal.Err = errors.New(reason)
	return refusal
}
