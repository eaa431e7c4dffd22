package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// rowCauses has the error numbers that blame the data, beyond those whose
// SQLSTATE says so.
var rowCauses = map[uint16]record.Cause{
	1048: record.CauseNull, 1263: record.CauseNull, erNoDefault: record.CauseNull,
	erDuplicateKey: record.CauseDuplicate, 1586: record.CauseDuplicate,
	1264: record.CauseConversion, 1265: record.CauseConversion, 1292: record.CauseConversion,
	1300: record.CauseConversion, 1366: record.CauseConversion, 1406: record.CauseConversion,
	1118: record.CauseOther, // the row is too large
	1369: record.CauseOther, // a view's CHECK OPTION
	1526: record.CauseOther, // no partition has the value
	1644: record.CauseOther, // SIGNAL in a trigger
	3819: record.CauseOther, // MySQL's CHECK
}

func classifyWriteError(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return err
	}
	_, known := rowCauses[refusal.Number]
	switch class := string(refusal.SQLState[:2]); {
	case refusal.Number == erDeadlock:
		return fmt.Errorf("%w: %w", connector.ErrRolledBack, err)
	case known, class == "22", class == "23":
		return rowError(refusal.Number, refusal.Message)
	}
	return err
}

var (
	atRow    = regexp.MustCompile(` at row (\d+)`)
	inColumn = regexp.MustCompile("[Cc]olumn (?:'([^']+)'|`[^`]*`\\.`[^`]*`\\.`([^`]+)`)")
)

func rowError(number uint16, message string) *connector.RowError {
	refusal := &connector.RowError{Row: -1, Cause: rowCauses[number], Err: errors.New(atRow.ReplaceAllString(message, ""))}
	if refusal.Cause == "" {
		refusal.Cause = record.CauseOther
	}
	if match := atRow.FindStringSubmatch(message); match != nil {
		row, _ := strconv.Atoi(match[1])
		refusal.Row = row - 1
	}
	if match := inColumn.FindStringSubmatch(message); match != nil {
		refusal.Column = match[1] + match[2]
	}
	return refusal
}

// shiftRow makes a refusal's row count from an earlier statement's first.
func shiftRow(err error, by int) error {
	if refusal, ok := errors.AsType[*connector.RowError](err); ok && refusal.Row >= 0 {
		refusal.Row += by
	}
	return err
}

// judgeWarnings turns a statement that succeeded into a refusal if the server
// changed or dropped a row. LOAD DATA LOCAL does so even in strict mode.
func (l *loader) judgeWarnings(ctx context.Context, rows, written int64) error {
	warnings, err := l.conn.Query(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	for i, warning := range warnings {
		level, message := warning[0], warning[2]
		number, _ := strconv.ParseUint(warning[1], 10, 16)
		if level != "Note" && !l.harmless(uint16(number)) {
			refusal := rowError(uint16(number), message)
			if refusal.Row < 0 && rows > 1 {
				refusal.Row = l.rowOfWarning(ctx, i)
			}
			return refusal
		}
	}
	if len(warnings) == 0 && written == rows {
		return nil
	}

	// The list is cut at max_error_count, but the count is exact.
	counted, err := l.conn.Query(ctx, "SHOW COUNT(*) WARNINGS")
	if err != nil {
		return err
	}
	count, _ := strconv.ParseInt(counted[0][0], 10, 64)
	switch {
	case count <= int64(len(warnings)) && (written == rows || l.plan.Mode == sqldb.InsertIgnore):
		return nil
	case rows > 1 && written > 0 && l.plan.Mode == sqldb.InsertIgnore:
		return sqldb.ErrOneByOne
	case rows > 1:
		return connector.ErrWriteFewer
	case written == 0 || len(warnings) == 0:
		return &connector.RowError{
			Cause: record.CauseOther,
			Err:   errors.New("the server changed or dropped the row, and lists no warning that says why"),
		}
	}
	return nil
}

// rowOfWarning asks which row a warning is about, as MariaDB can say from 10.7 on. It returns -1 if it cannot.
func (l *loader) rowOfWarning(ctx context.Context, warning int) int {
	if !l.conn.numbersRows {
		return -1
	}
	err := l.conn.Exec(ctx, fmt.Sprintf("GET DIAGNOSTICS CONDITION %d @waybill_row = ROW_NUMBER", warning+1))
	var rows [][]string
	if err == nil {
		rows, err = l.conn.Query(ctx, "SELECT @waybill_row")
	}
	l.conn.numbersRows = err == nil
	if err != nil { // if the connection is lost, the rollback says so
		return -1
	}
	number, _ := strconv.Atoi(rows[0][0])
	return number - 1
}

func (l *loader) harmless(number uint16) bool {
	switch number {
	case erDeprecated: // VALUES() in an upsert, which MariaDB has no other way to say
		return true
	case erNoDefault: // a column the job leaves out, on a server set to allow that
		return !l.conn.strict()
	case erDuplicateKey:
		return l.plan.Mode == sqldb.InsertIgnore
	}
	return false
}
