package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	// fewRows are sent sooner one by one than through staging.
	fewRows = 200
	// pipelineRows are sent before their answers are read.
	pipelineRows = 1000
)

var _ sqldb.Pipeliner = (*loader)(nil)

// insertion returns the INSERT of the rows that a query or VALUES gives.
func (s *session) insertion(plan *sqldb.WritePlan, rows string) string {
	overriding := "OVERRIDING SYSTEM VALUE "
	if s.version < version10 {
		overriding = ""
	}
	return fmt.Sprintf("INSERT INTO %s (%s) %s%s%s", plan.Table.Name, plan.ColumnList(), overriding, rows, plan.OnConflict())
}

func (s *session) insertOne(plan *sqldb.WritePlan) string {
	places := make([]string, len(plan.Fields))
	for i := range places {
		places[i] = "$" + strconv.Itoa(i+1)
	}
	return s.insertion(plan, "VALUES ("+strings.Join(places, ", ")+")")
}

func (l *loader) LoadEach(ctx context.Context, rows record.Rows) (untaken []int, err error) {
	if _, err := l.conn.exchange(ctx, request{sql: l.insert, describeOnly: true}); err != nil {
		return nil, err
	}
	values, formats := make([][]byte, len(l.fields)), make([]int16, len(l.fields))
	for done := 0; done < rows.Len(); {
		var batch pgconn.Batch
		for row := done; row < min(done+pipelineRows, rows.Len()); row++ {
			l.encodeParameters(rows, row, values, formats)
			batch.ExecPrepared("", values, formats, nil)
		}
		results := l.conn.pg.ExecBatch(ctx, &batch)
		for results.NextResult() {
			tag, err := results.ResultReader().Close()
			if err != nil {
				break // Close returns it again
			}
			if tag.RowsAffected() == 0 {
				untaken = append(untaken, done)
			}
			done++
		}
		if err := results.Close(); err != nil {
			err = classifyWriteError(err)
			if refusal, ok := errors.AsType[*connector.RowError](err); ok {
				refusal.Row = done
			}
			return nil, err
		}
	}
	return untaken, nil
}

// encodeParameters fills values and formats for one row. The values are valid until the next.
func (l *loader) encodeParameters(rows record.Rows, row int, values [][]byte, formats []int16) {
	const text, binary = 0, 1
	l.text = append(l.text[:0], 0) // so that an empty value is not nil, which is NULL
	for i := range l.fields {
		v, start := rows.Value(row, l.fields[i].Index), len(l.text)
		switch {
		case v.Kind == record.Null:
			values[i] = nil
			continue
		case l.types[i].readAs != "" || l.types[i].Kind == record.Text:
			l.text, formats[i] = v.AppendText(l.text, time.UTC), text
		default:
			fields := rows.Row(row)
			l.text, formats[i] = appendField(l.text, l.types[i], &fields, l.fields[i].Index), binary
			start += lengthHeader
		}
		values[i] = l.text[start:]
	}
}
