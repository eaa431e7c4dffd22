package postgres

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var copyPlace = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column ([^:\n]+))?`)

// rowCauses has the SQLSTATEs, and classes of them, that blame the data.
var rowCauses = map[string]record.Cause{
	"22":    record.CauseConversion,
	"23":    record.CauseOther,
	"23502": record.CauseNull,
	"23505": record.CauseDuplicate,
	"54000": record.CauseOther, // a value too large for its index
}

// rowRoutines refuse a row under any code: RAISE in a trigger, and the check of
// a view or a row policy.
var rowRoutines = map[string]record.Cause{"exec_stmt_raise": record.CauseOther, "ExecWithCheckOptions": record.CauseOther}

// keyDetail is how the server names a key's columns and values, in any language.
var keyDetail = regexp.MustCompile(`\((.+?)\)=\((.*)\)`)

// classify also finds the row whose key a refusal names. The server checks foreign keys
// once all rows are in, and so names no line.
func (l *loader) classify(err error, rows record.Rows) error {
	classified := classifyWriteError(err)
	refusal, refused := errors.AsType[*connector.RowError](classified)
	server, _ := errors.AsType[*pgconn.PgError](err)
	if !refused || refusal.Row >= 0 {
		return classified
	}
	key := keyDetail.FindStringSubmatch(server.Detail)
	if key == nil {
		return classified
	}
	var places []int
	for name := range strings.SplitSeq(key[1], ", ") {
		if i := slices.IndexFunc(l.fields, func(f sqldb.Field) bool { return f.Name == name || f.Quoted == name }); i >= 0 {
			places = append(places, l.fields[i].Index)
		}
	}
	for row := 0; row < rows.Len() && refusal.Row < 0; row++ {
		l.text = l.text[:0]
		for _, place := range places {
			l.text = append(rows.Value(row, place).AppendText(l.text, time.UTC), ", "...)
		}
		if string(bytes.TrimSuffix(l.text, []byte(", "))) == key[2] {
			refusal.Row = row
		}
	}
	return classified
}

func classifyWriteError(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	const deadlock, serializationFailure, syntaxError = "40P01", "40001", "42601"
	if refusal.Code == deadlock || refusal.Code == serializationFailure {
		return fmt.Errorf("%w: %w", connector.ErrRolledBack, err)
	}
	if refusal.Routine == "ExecOnConflictUpdate" { // one statement met a key twice
		return fmt.Errorf("%w: %w", sqldb.ErrOneByOne, err)
	}
	rowErr := &connector.RowError{Row: -1, Column: refusal.ColumnName}
	if place := copyPlace.FindStringSubmatch(refusal.Where); place != nil {
		line, _ := strconv.Atoi(place[1])
		rowErr.Row, rowErr.Column = line-1, cmp.Or(rowErr.Column, place[2])
		if refusal.Code == syntaxError && place[2] != "" { // in a tsvector, say
			rowErr.Cause = record.CauseConversion
		}
	}
	rowErr.Cause = cmp.Or(rowErr.Cause, rowCauses[refusal.Code], rowCauses[refusal.Code[:2]], rowRoutines[refusal.Routine])
	if rowErr.Cause == "" {
		return err
	}
	reason := refusal.Message
	if refusal.Detail != "" && !strings.HasPrefix(refusal.Detail, "Failing row") {
		reason += ": " + refusal.Detail
	}
	rowErr.Err = errors.New(reason)
	return rowErr
}
