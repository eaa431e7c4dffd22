package stream

import (
	"context"
	"io"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Target prints each row on a line, or only counts it.
type Target struct {
	writer *Writer
	mu     sync.Mutex
	out    io.Writer
}

var _ connector.Target = (*Target)(nil)

// Name implements [connector.Target].
func (*Target) Name() string { return "stream" }

// Check implements [connector.Target]: any row can be printed.
func (*Target) Check(_ context.Context, source []record.Column) ([]record.Column, error) {
	return record.AsText(source, record.Type{}), nil
}

// Prepare implements [connector.Target].
func (*Target) Prepare(context.Context, []record.Column, connector.HookMarker) error { return nil }

// Open implements [connector.Target].
func (*Target) Open(_ context.Context, _ string, source []record.Column) (connector.TargetInfo, error) {
	return connector.TargetInfo{Columns: record.AsText(source, record.Type{}), Irrevocable: true}, nil
}

// Begin implements [connector.Target].
func (t *Target) Begin(context.Context, int) (connector.Tx, error) { return &tx{target: t}, nil }

// Finish implements [connector.Target].
func (*Target) Finish(context.Context, connector.HookMarker) error { return nil }

// Close implements [connector.Target].
func (*Target) Close() error { return nil }

// A tx is printed whole, so that channels do not mix their lines.
type tx struct {
	target *Target
	lines  []byte
}

func (c *tx) Write(_ context.Context, rows record.Rows) (connector.WriteResult, error) {
	w := c.target.writer
	for row := 0; w.Print && row < rows.Len(); row++ {
		for column := range rows.Width() {
			if column > 0 {
				c.lines = append(c.lines, w.Delimiter...)
			}
			if v := rows.Value(row, column); v.Kind == record.Null {
				c.lines = append(c.lines, w.Null...)
			} else {
				c.lines = append(c.lines, v.B...)
			}
		}
		c.lines = append(c.lines, '\n')
	}
	return connector.WriteResult{Written: int64(rows.Len())}, nil
}

func (c *tx) Commit(context.Context, *connector.Entry) error {
	if len(c.lines) == 0 {
		return nil
	}
	c.target.mu.Lock()
	defer c.target.mu.Unlock()
	_, err := c.target.out.Write(c.lines)
	return err
}

func (*tx) Rollback(context.Context) {}
