package transform

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
)

var functions = struct {
	sync.RWMutex
	byName map[string]func() Stage
}{byName: map[string]func() Stage{}}

// Register makes users' code a transformer. It panics if the name is taken.
func Register(name string, newStage func() Stage) {
	functions.Lock()
	defer functions.Unlock()
	if name == "" || strings.HasPrefix(name, "dx_") || builtIn[name] != nil || functions.byName[name] != nil {
		panic(fmt.Sprintf("waybill: the name %q is taken, so a function cannot have it", name))
	}
	functions.byName[name] = newStage
}

func registered(name string) func() Stage {
	functions.RLock()
	defer functions.RUnlock()
	return functions.byName[name]
}

func registeredNames() []string {
	functions.RLock()
	defer functions.RUnlock()
	return slices.Sorted(maps.Keys(functions.byName))
}

func custom(newStage func() Stage) recipe {
	return func(columns *[]record.Column, _ record.CastOptions) (func() Stage, error) {
		forgetKey(*columns) // it may change any value
		return newStage, nil
	}
}

// A Task is what one stage knows of its attempt.
type Task struct {
	ctx          context.Context
	tag          accumulator.Tag
	step         *step
	accumulators *accumulators
}

// Context ends with the attempt, and carries the global job parameters.
func (t *Task) Context() context.Context { return t.ctx }

// Tag names the attempt.
func (t *Task) Tag() accumulator.Tag { return t.tag }

// Transformer returns the stage's entry in the job.
func (t *Task) Transformer() *job.Transformer { return t.step.Transformer }

// Columns describes the rows that the stage gets.
func (t *Task) Columns() []record.Column { return t.step.in }

const (
	maxAccumulators = 256
	maxNameBytes    = 128
)

// accumulators are those that the stages of one attempt add by name.
type accumulators struct {
	registry *accumulator.Registry
	totals   []job.Total
	added    map[string]accumulator.Accumulator
}

// AddAccumulator returns the attempt's accumulator of a name, which is initial if the name is new.
func AddAccumulator[A accumulator.Accumulator](t *Task, name string, initial A) (held A, err error) {
	a := t.accumulators
	if a.added[name] == nil {
		if err := a.admit(name, initial); err != nil {
			return held, err
		}
	}
	held, err = accumulator.Register(a.registry, accumulator.User, name, initial)
	if err == nil {
		a.added[name] = held
	}
	return held, err
}

func (a *accumulators) admit(name string, initial accumulator.Accumulator) error {
	switch {
	case len(a.added) == maxAccumulators:
		return fmt.Errorf("the accumulator %q is past the limit of %d names; a histogram counts by key", name, maxAccumulators)
	case slices.ContainsFunc(a.totals, func(total job.Total) bool { return total.Name.Text == name }):
		return fmt.Errorf("the name %q is that of a control total", name)
	}
	if err := checkName(name); err != nil {
		return err
	}
	// Heartbeats and receipts must be able to carry it.
	var trial accumulator.Registry
	_, _ = accumulator.Register(&trial, accumulator.User, name, initial) // the registry is empty
	encoded, err := trial.Snapshot(accumulator.Tag{}).MarshalBinary()
	if err == nil {
		_, err = accumulator.DecodeSnapshot(encoded)
	}
	if err != nil {
		return fmt.Errorf("%w; a kind must read its own binary form, and be given to accumulator.RegisterKind", err)
	}
	return nil
}

func checkName(name string) error {
	switch {
	case name == "" || len(name) > maxNameBytes:
		return fmt.Errorf("an accumulator's name has 1 to %d bytes", maxNameBytes)
	case counters.Reserved(name):
		return fmt.Errorf("the name %q is that of one of waybill's own counters", name)
	}
	return nil
}
