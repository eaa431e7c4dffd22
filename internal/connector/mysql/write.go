package mysql

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// insertBytes is the size at which a multi-row INSERT is sent.
const insertBytes = 1 << 20

type loader struct {
	conn   *conn
	plan   *sqldb.WritePlan
	stream sqldb.RowStream
	// name is what the server asks for the stream by. The driver's list of them
	// is process-wide, so it must not be guessable.
	name      string
	statement []byte
	text      []byte
}

func (c *conn) Begin(ctx context.Context, plan *sqldb.WritePlan) (sqldb.Loader, error) {
	if plan.Table.NoRollback { // where a warning comes too late
		if err := c.Exec(ctx, "SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')"); err != nil {
			return nil, err
		}
	}
	// Each row skipped is a warning, and could hide another. But MySQL 5 copies the whole list for each call of a trigger.
	if plan.Mode == sqldb.InsertIgnore && (plan.Table.Untriggered || c.atLeast(8, 0)) {
		_ = c.Exec(ctx, "SET max_error_count = 65535") // if that is not allowed, fewer rows go at a time
	}
	if err := c.Exec(ctx, "START TRANSACTION"); err != nil {
		return nil, err
	}
	l := &loader{conn: c, plan: plan, name: rand.Text()}
	l.stream.Append = l.appendLine
	mysql.RegisterReaderHandler(l.name, func() io.Reader { return &l.stream })
	return l, nil
}

func (l *loader) Close() { mysql.DeregisterReaderHandler(l.name) }

// mayLoadData is false of a table with triggers, since a load that one of them fails takes the transaction with it.
func (l *loader) mayLoadData() bool {
	table := l.plan.Table
	return l.conn.loadData && !l.plan.AvoidBulk.Load() && l.plan.Mode != sqldb.Upsert && !table.NoRollback && table.Untriggered
}

func (l *loader) Load(ctx context.Context, rows record.Rows) (int64, error) {
	if !l.mayLoadData() || rows.Len() == 1 && rows.DataBytes() < insertBytes/4 {
		return l.insert(ctx, rows)
	}
	defer l.stream.Lend(rows)()
	affected, err := l.conn.Change(ctx, l.loadStatement())
	switch {
	case errorNumber(err) == 0:
	case errorNumber(err) == erDeadlock, Dialect{}.Transient(err):
		return 0, classifyWriteError(err)
	default:
		// The driver hangs up when a load fails rather than warns, and the
		// transaction goes with the connection. INSERT can fail and go on.
		l.plan.AvoidBulk.Store(true)
		return 0, fmt.Errorf("%w: LOAD DATA failed, so INSERT takes its place: %w", connector.ErrRolledBack, err)
	}
	if err != nil {
		return 0, err
	}
	return l.judge(ctx, rows.Len(), affected)
}

// judge returns how many rows a statement that succeeded really wrote.
func (l *loader) judge(ctx context.Context, rows int, affected int64) (written int64, err error) {
	written = affected
	if l.plan.Mode == sqldb.Replace || l.plan.Mode == sqldb.Upsert {
		written = int64(rows) // the server counts 0, 1 or 2 for each
	}
	return written, l.judgeWarnings(ctx, int64(rows), written)
}

func (l *loader) loadStatement() string {
	var targets, conversions []string
	for i, field := range l.plan.Fields {
		target := field.Quoted
		if kind := field.Type.Kind; kind == record.Bytes || kind == record.Bits {
			target = "@hex" + strconv.Itoa(i)
			conversions = append(conversions, field.Quoted+" = UNHEX("+target+")")
		}
		targets = append(targets, target)
	}
	// After a SET that does not assign to it, MariaDB takes a 0 in an auto-increment column for a NULL.
	if i := slices.IndexFunc(l.plan.Fields, func(f sqldb.Field) bool { return f.FillsNull }); i >= 0 && conversions != nil {
		conversions = append(conversions, targets[i]+" = @number")
		targets[i] = "@number"
	}
	duplicates, set := "", ""
	if l.plan.Mode == sqldb.Replace {
		duplicates = "REPLACE"
	}
	if len(conversions) > 0 {
		set = " SET " + strings.Join(conversions, ", ")
	}
	return fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' %s INTO TABLE %s CHARACTER SET utf8mb4 (%s)%s",
		l.name, duplicates, l.plan.Table.Name, strings.Join(targets, ", "), set)
}

func (l *loader) appendLine(dst []byte, rows record.Rows, row int) []byte {
	values := rows.Row(row)
	for i := range l.plan.Fields {
		field := &l.plan.Fields[i]
		switch values.Kind(field.Index) {
		case record.Null:
			dst = append(dst, `\N`...)
		case record.Text, record.JSON:
			dst = sqldb.AppendEscaped(dst, values.B(field.Index))
		default:
			dst = l.appendPlain(dst, &values, field)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// appendPlain spells a value that needs no escaping. Binary data is hex.
func (l *loader) appendPlain(dst []byte, values *record.Row, field *sqldb.Field) []byte {
	kind, n := values.Kind(field.Index), values.N(field.Index)
	switch kind {
	case record.Decimal:
		return append(dst, values.B(field.Index)...)
	case record.Bytes:
		return hex.AppendEncode(dst, values.B(field.Index))
	case record.Bits:
		l.text = record.AppendPackedBits(l.text[:0], values.B(field.Index))
		return hex.AppendEncode(dst, l.text)
	case record.UUID:
		return record.Value{Kind: kind, B: values.B(field.Index)}.AppendText(dst, nil)
	case record.Float, record.Float32:
		return strconv.AppendFloat(dst, math.Float64frombits(uint64(n)), 'e', -1, 64)
	case record.Instant:
		kind, n = record.DateTime, n+int64(l.conn.offset)*record.MicrosPerSecond
	case record.Int:
		if n == 0 && strings.HasPrefix(field.Type.Name, "year") {
			return append(dst, "0000"...) // "0" is the year 2000
		}
	}
	return record.AppendNumberText(dst, kind, n, nil)
}

func (l *loader) insert(ctx context.Context, rows record.Rows) (written int64, err error) {
	head, tail := insertClauses(l.plan)
	head += "VALUES "
	limit := l.conn.maxPacket - len(tail) - 64
	for row := 0; row < rows.Len(); {
		l.statement = append(l.statement[:0], head...)
		first := row
		for ; row < rows.Len() && len(l.statement) < insertBytes; row++ {
			before := len(l.statement)
			l.statement = append(l.appendTuple(l.statement, rows, row), ',')
			if len(l.statement) > limit {
				l.statement = l.statement[:before]
				break
			}
		}
		if row == first {
			return 0, &connector.RowError{Row: row, Cause: record.CauseOther,
				Err: fmt.Errorf("the row is larger than the server's max_allowed_packet of %d bytes", l.conn.maxPacket)}
		}
		n, err := l.conn.Change(ctx, string(l.statement[:len(l.statement)-1])+tail)
		if err == nil {
			n, err = l.judge(ctx, row-first, n)
		} else if errorNumber(err) == erDuplicateKey && l.plan.Mode == sqldb.InsertIgnore && l.plan.Table.NoRollback {
			err = nil
		}
		if err != nil {
			return 0, shiftRow(classifyWriteError(err), first)
		}
		written += n
	}
	return written, nil
}

// insertClauses returns what comes before and after the rows of an INSERT.
func insertClauses(plan *sqldb.WritePlan) (head, tail string) {
	verb := "INSERT"
	switch plan.Mode {
	case sqldb.InsertIgnore:
		if !plan.Table.NoRollback { // IGNORE would also store a bad value, for good
			verb = "INSERT IGNORE"
		}
	case sqldb.Replace:
		verb = "REPLACE"
	case sqldb.Upsert:
		var updates []string
		for _, field := range plan.Fields {
			value := "VALUES(" + field.Quoted + ")"
			if plan.KeepOnNull {
				value = "IF(" + value + " IS NULL, " + field.Quoted + ", " + value + ")"
			}
			updates = append(updates, field.Quoted+" = "+value)
		}
		tail = " ON DUPLICATE KEY UPDATE " + strings.Join(updates, ", ")
	}
	return verb + " INTO " + plan.Table.Name + " (" + plan.ColumnList() + ") ", tail
}

func (l *loader) appendTuple(dst []byte, rows record.Rows, row int) []byte {
	dst = append(dst, '(')
	values := rows.Row(row)
	for i := range l.plan.Fields {
		field := &l.plan.Fields[i]
		switch values.Kind(field.Index) {
		case record.Null:
			dst = append(dst, "NULL"...)
		case record.Text, record.JSON:
			dst = appendQuoted(dst, values.B(field.Index))
		case record.Int, record.Decimal, record.Float, record.Float32:
			dst = l.appendPlain(dst, &values, field)
		case record.Bytes, record.Bits:
			dst = append(l.appendPlain(append(dst, "X'"...), &values, field), '\'')
		default:
			dst = append(l.appendPlain(append(dst, '\''), &values, field), '\'')
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = ')'
	return dst
}

// appendQuoted relies on the session being utf8mb4, with backslash escapes on.
func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '\'')
	for _, c := range text {
		if c == '\'' || c == '\\' {
			dst = append(dst, c)
		}
		dst = append(dst, c)
	}
	return append(dst, '\'')
}
