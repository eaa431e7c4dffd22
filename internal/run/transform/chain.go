package transform

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Chain runs a plan's stages for one attempt. It belongs to one goroutine.
type Chain struct {
	plan   *Plan
	stages []Stage // those that are open
	row    Row
	shared *accumulators
}

// Open starts the stages, which add their accumulators to registry. It returns nil
// if there are none. A chain that comes with an error must still be closed.
func (p *Plan) Open(ctx context.Context, tag accumulator.Tag, registry *accumulator.Registry) (*Chain, error) {
	if p == nil || len(p.steps) == 0 {
		return nil, nil
	}
	c := &Chain{plan: p, row: newRow(len(p.Columns), p.job.Casts)}
	c.shared = &accumulators{registry: registry, totals: p.job.Totals, added: map[string]accumulator.Accumulator{}}
	for i := range p.steps {
		s := &p.steps[i]
		err := guard(func() error {
			stage := s.newStage()
			if err := stage.Open(&Task{ctx: ctx, tag: tag, step: s, accumulators: c.shared}); err != nil {
				return err
			}
			c.stages = append(c.stages, stage)
			return nil
		})
		if err != nil {
			return c, s.failure("could not open", err)
		}
	}
	return c, nil
}

// ResetAccumulators takes back what the stages added as they opened. It may be called on nil.
func (c *Chain) ResetAccumulators() {
	if c != nil {
		for _, added := range c.shared.added {
			added.Reset()
		}
	}
}

// Apply passes a row through the stages. Its errors are those of [Stage.Process].
// The result is valid until the next call.
func (c *Chain) Apply(source *record.Batch, index int) (*Row, error) {
	row := &c.row
	row.load(source, index)
	for i, stage := range c.stages {
		s := &c.plan.steps[i]
		row.columns = s.in
		err := guard(func() error { return stage.Process(row) })
		if err == nil {
			continue
		}
		if errors.Is(err, ErrDrop) {
			return nil, ErrDrop
		}
		if rejection, ok := errors.AsType[*RejectionError](err); ok {
			return nil, &RejectionError{rejection.Column, fmt.Errorf("%s: %w", s.Name.Text, err)}
		}
		return nil, s.failure("failed", err)
	}
	if row.size() > record.MaxRowBytes {
		return nil, &RejectionError{Err: fmt.Errorf("the transformed row is larger than the limit of %d MiB",
			record.MaxRowBytes>>20)}
	}
	return row, nil
}

// Close closes the stages that are open. It may be called on nil, and more than once.
func (c *Chain) Close() error {
	if c == nil {
		return nil
	}
	var failures []error
	stages := c.stages
	c.stages = nil
	for i, stage := range stages {
		s := &c.plan.steps[i]
		if err := guard(stage.Close); err != nil {
			failures = append(failures, s.failure("could not close", err))
		}
	}
	return errors.Join(failures...)
}

func (s *step) failure(what string, err error) error {
	return fmt.Errorf("the transformer %s %s: %w", s.Name.Text, what, err)
}

// Try opens and closes the stages with no rows, so that a function which cannot
// start says so before the target is touched.
func (p *Plan) Try(ctx context.Context) error {
	return Isolate(func() error {
		chain, err := p.Open(ctx, accumulator.Tag{}, new(accumulator.Registry))
		return cmp.Or(err, chain.Close())
	})
}
