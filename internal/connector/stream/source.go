// Package stream makes up rows, and prints them.
package stream

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Source makes the rows that a stream reader describes.
type Source struct{ reader *Reader }

var (
	_ connector.Source    = (*Source)(nil)
	_ connector.Estimator = (*Source)(nil)
	_ connector.Confirmer = (*Source)(nil)
)

// Name implements [connector.Source].
func (*Source) Name() string { return "stream" }

// Close implements [connector.Source].
func (*Source) Close() error { return nil }

// Columns implements [connector.Source].
func (s *Source) Columns() []record.Column {
	columns := make([]record.Column, len(s.reader.Columns))
	keyed := false
	for i, column := range s.reader.Columns {
		columns[i] = record.Column{
			Name: column.Name,
			Type: record.Type{Kind: column.Kind, Zone: s.reader.Zone},
			Key:  column.Counter && !keyed,
		}
		keyed = keyed || column.Counter
	}
	return columns
}

// EstimateRows implements [connector.Estimator].
func (s *Source) EstimateRows(context.Context) (rows int64) {
	for _, count := range s.reader.Counts {
		if count == Endless {
			return 0
		}
		rows += count
	}
	return rows
}

// spec has a split's row count, its counter's start and step, and its seed, so
// that a split read twice gives the same rows.
const spec = "%d %d %d %d"

// Plan implements [connector.Source]. The job, not the options, sets the splits.
func (s *Source) Plan(ctx context.Context, _ connector.PlanOptions) ([]connector.Split, error) {
	endless := s.EstimateRows(ctx) == 0
	var splits []connector.Split
	next := int64(1)
	for i, count := range s.reader.Counts {
		first, step := next, 1
		next += count
		if endless {
			first, step = int64(i+1), len(s.reader.Counts)
		}
		splits = append(splits, connector.Split{
			Label: "stream " + strconv.Itoa(i+1),
			Spec:  fmt.Sprintf(spec, count, first, step, rand.Uint64()),
			Order: connector.Repeatable,
		})
	}
	return splits, nil
}

// Read implements [connector.Source].
func (s *Source) Read(ctx context.Context, split connector.Split, out *connector.Emitter) error {
	var count, step int64
	var g generator
	var seed uint64
	if _, err := fmt.Sscanf(split.Spec, spec, &count, &g.counter, &step, &seed); err != nil {
		return fmt.Errorf("malformed split: %w", err)
	}
	g.random = rand.New(rand.NewPCG(seed, 0))
	for row := int64(0); row != count; row++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range s.reader.Columns {
			out.Add(g.value(&s.reader.Columns[i]))
		}
		if err := out.EndRow(); err != nil {
			return err
		}
		g.counter += step
	}
	return nil
}

// Confirm implements [connector.Confirmer]: each split must have made the rows that the job asks for.
func (s *Source) Confirm(_ context.Context, read []connector.Reading) (connector.Confirmation, error) {
	counts := s.reader.Counts
	if len(read) != len(counts) {
		doubt := fmt.Sprintf("the job asks for %d streams of rows, and %d were made", len(counts), len(read))
		return connector.Confirmation{Doubt: doubt, Certain: true}, nil
	}
	for i, reading := range read {
		if reading.Rows != counts[i] {
			doubt := fmt.Sprintf("%s made %d rows, and the job asks for %d", reading.Label, reading.Rows, counts[i])
			return connector.Confirmation{Doubt: doubt, Certain: true}, nil
		}
	}
	return connector.Confirmation{}, nil
}

type generator struct {
	random  *rand.Rand
	counter int64
	buf     []byte
}

func (g *generator) value(column *Column) record.Value {
	switch {
	case column.Constant != nil:
		return *column.Constant
	case column.Counter:
		return record.IntValue(g.counter)
	case column.Kind == record.Bool:
		if column.Min == column.Max {
			return record.BoolValue(g.between(0, 1) == 1)
		}
		return record.BoolValue(g.between(1, column.Min+column.Max) > column.Min)
	}
	v := record.Value{Kind: column.Kind, N: g.between(column.Min, column.Max)}
	switch column.Kind {
	case record.Text, record.Bytes:
		const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		g.buf = g.buf[:0]
		for range v.N {
			g.buf = append(g.buf, alphabet[g.random.IntN(len(alphabet))])
		}
		v.B = g.buf
	case record.Decimal:
		g.buf = strconv.AppendInt(g.buf[:0], v.N, 10)
		if v.N < column.Max && (v.N >= 0 || v.N > column.Min) { // room for a fraction
			g.buf = append(g.buf, '.', byte('0'+g.random.IntN(10)), byte('0'+g.random.IntN(10)))
		}
		v.B = g.buf
	case record.Time, record.DateTime:
		v.N = max(v.N-v.N%record.MicrosPerSecond, column.Min)
	}
	return v
}

// between includes both bounds.
func (g *generator) between(lo, hi int64) int64 {
	span := uint64(hi) - uint64(lo)
	if span == math.MaxUint64 {
		return int64(g.random.Uint64())
	}
	return lo + int64(g.random.Uint64N(span+1))
}
