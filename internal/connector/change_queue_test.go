package connector

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestAQueueGivesEachChangeOnceInBatchesOfBoundedSize(t *testing.T) {
	const changes, inATransaction = 3000, 7
	padding := make([]byte, 8<<10)
	q := NewChangeQueue([]int{2, 2})
	go func() {
		var err error
		for i := 0; i < changes && err == nil; i++ {
			err = q.Add(t.Context(), Change{Table: i % 2}, nil, func(out *Emitter) error {
				out.AddNumber(record.Int, int64(i))
				out.AddBytes(record.Bytes, padding)
				return nil
			})
			if (i+1)%inATransaction == 0 {
				q.Mark(LogPosition{Offset: uint64(i + 1)}, time.Time{})
			}
		}
		q.Close(errors.Join(io.EOF, err))
	}()
	taken, marks := 0, 0
	batch, err := q.Take(t.Context(), time.Hour)
	for ; err == nil; batch, err = q.Take(t.Context(), time.Hour) {
		if size := len(batch.Changes) * len(padding); size > changeBatchBytes+len(padding) {
			t.Errorf("a batch has %d bytes", size)
		}
		for _, mark := range batch.Marks {
			if marks++; int(mark.Position.Offset) != taken+mark.Changes {
				t.Fatalf("the mark at %d comes after %d changes", mark.Position.Offset, taken+mark.Changes)
			}
		}
		for _, c := range batch.Changes {
			if got := batch.Block(c.Table).Value(c.After, 0).N; got != int64(taken) || c.Before != NoRow {
				t.Fatalf("change %d is %+v, with the value %d", taken, c, got)
			}
			taken++
		}
	}
	if !errors.Is(err, io.EOF) || taken != changes || marks != changes/inATransaction {
		t.Errorf("it ended with %v after %d changes and %d marks", err, taken, marks)
	}
}

func TestMarksWithNoChangeBetweenThemBecomeOne(t *testing.T) {
	q, committed := NewChangeQueue(nil), time.Unix(1e9, 0)
	q.Mark(LogPosition{Offset: 1}, committed)
	q.Mark(LogPosition{Offset: 2}, time.Time{})
	batch, err := q.Take(t.Context(), time.Hour)
	if want := (LogMark{Position: LogPosition{Offset: 2}, Time: committed}); err != nil || len(batch.Marks) != 1 || batch.Marks[0] != want {
		t.Errorf("got %+v, %v", batch, err)
	}
}

func TestAFullQueueWaitsOnlyUntilItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	q := NewChangeQueue(nil)
	var err error
	for added := 0; err == nil && added <= changeBatchBytes; added += changeBytes {
		err = q.Add(ctx, Change{Kind: Truncate}, nil, nil)
	}
	if err = errors.Join(err, q.Add(ctx, Change{Kind: Truncate}, nil, nil)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
