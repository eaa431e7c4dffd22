package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var copyPlace = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column ([^:\n]+))?`)

// rowCauses has the SQLSTATEs, and classes of them, that blame the data.
var rowCauses = map[string]connector.Cause{
	"22":    connector.CauseConversion,
	"23":    connector.CauseOther,
	"23502": connector.CauseNull,
	"23505": connector.CauseDuplicate,
	"54000": connector.CauseOther, // a value too large for its index
}

// rowRoutines refuse a row under any code: RAISE in a trigger, and the check of
// a view or a row policy.
var rowRoutines = map[string]connector.Cause{"exec_stmt_raise": connector.CauseOther, "ExecWithCheckOptions": connector.CauseOther}

func classifyWriteError(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	const deadlock, serializationFailure, syntaxError = "40P01", "40001", "42601"
	if refusal.Code == deadlock || refusal.Code == serializationFailure {
		return fmt.Errorf("%w: %w", connector.ErrUndone, err)
	}
	if refusal.Routine == "ExecOnConflictUpdate" { // one statement met a key twice
		return fmt.Errorf("%w: %w", sqldb.ErrOneByOne, err)
	}
	rowErr := &connector.RowError{Row: -1, Column: refusal.ColumnName}
	if place := copyPlace.FindStringSubmatch(refusal.Where); place != nil {
		line, _ := strconv.Atoi(place[1])
		rowErr.Row, rowErr.Column = line-1, cmp.Or(rowErr.Column, place[2])
		if refusal.Code == syntaxError && place[2] != "" { // in a tsvector, say
			rowErr.Cause = connector.CauseConversion
		}
	}
	if rowErr.Cause = cmp.Or(rowErr.Cause, rowCauses[refusal.Code], rowCauses[refusal.Code[:2]], rowRoutines[refusal.Routine]); rowErr.Cause == "" {
		return err
	}
	reason := refusal.Message
	if refusal.Detail != "" && !strings.HasPrefix(refusal.Detail, "Failing row") {
		reason += ": " + refusal.Detail
	}
	rowErr.Err = errors.New(reason)
	return rowErr
}
