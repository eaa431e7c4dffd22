package memory

import (
	"context"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// No two rows of an incremental source may have the same value, so every position is closed.

func (s *source) inWindow(row Row) bool {
	if s.window == nil {
		return true
	}
	n, from := row[s.growing].N, s.window.From.Value
	return s.window.Moves && n <= s.window.To.Value.N && (from.Kind == record.Null || n > from.N)
}

func (*source) Location(text string) (record.Value, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	return record.IntValue(n), err
}

func (*source) Number(v record.Value) string {
	if v.Kind == record.Null {
		return ""
	}
	return v.String()
}

func (s *source) Freeze(_ context.Context, from connector.Position) (connector.Window, error) {
	w := connector.Window{From: from, To: connector.Position{Started: true, Value: from.Value, Closed: true}}
	for _, row := range s.db.Rows(s.name) {
		if v := row[s.growing]; w.To.Value.Kind == record.Null || v.N > w.To.Value.N {
			w.To.Value, w.Moves = v, true
		}
	}
	return w, nil
}

func (s *source) Restrict(w connector.Window, _ []uint64, _ func(context.Context, connector.TieSet, []uint64) error) {
	s.window = &w
}

func (*source) Unreachable(context.Context, record.Value) string { return "" }

func (s *source) Pending(context.Context) (bool, error) { return len(s.rows()) > 0, nil }
