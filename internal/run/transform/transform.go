// Package transform changes, drops and rejects rows between source and cast, and
// computes control totals over those written.
package transform

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
)

// A Stage is one transformer at work for one attempt.
type Stage interface {
	Open(task *Task) error
	// Process returns nil, [ErrDrop], a [*RejectionError], or an error that fails the attempt.
	Process(row *Row) error
	// Close follows every Open that succeeded.
	Close() error
}

// ErrDrop filters a row out.
var ErrDrop = errors.New("the row is dropped")

// A RejectionError makes a row dirty.
type RejectionError struct {
	// Column is empty if no one column is at fault.
	Column string
	Err    error
}

func (r *RejectionError) Error() string { return r.Err.Error() }
func (r *RejectionError) Unwrap() error { return r.Err }

// A recipe is a transformer whose parameters have been checked. Given the columns
// that come in, it changes them to those that go out, and returns a maker of stages.
type recipe func(columns *[]record.Column, options record.CastOptions) (func() Stage, error)

var builtIn = map[string]func(*job.Transformer) (recipe, error){
	"dx_substr": substr, "dx_replace": replace, "dx_pad": pad, "dx_digest": digest, "dx_filter": filter, "expr": expr,
}

func recipeOf(t *job.Transformer) (recipe, error) {
	if read, ok := builtIn[t.Name.Text]; ok {
		return read(t)
	}
	if newStage := registered(t.Name.Text); newStage != nil {
		return custom(newStage), nil
	}
	return nil, t.Name.Place.Errorf("the transformer %q is not supported; this binary has %s", t.Name.Text,
		strings.Join(append(slices.Sorted(maps.Keys(builtIn)), registeredNames()...), ", "))
}

// Check finds the faults in a job's transformers and control totals that show
// without connecting. Each is a [*config.Error].
func Check(j *job.Job) error {
	var faults []error
	unnamed := make([]string, j.Reader.Width)
	for i := range j.Transformers {
		t := &j.Transformers[i]
		_, err := recipeOf(t)
		if index, ok := t.Parameters[columnIndex]; ok && err == nil && len(unnamed) > 0 && builtIn[t.Name.Text] != nil {
			_, err = config.FindColumn(unnamed, index)
		}
		if _, adds := t.Parameters[job.AddedColumn]; adds && len(unnamed) > 0 {
			unnamed = append(unnamed, "")
		}
		faults = append(faults, err)
	}
	for _, total := range j.Totals {
		if err := checkName(total.Name.Text); err != nil {
			faults = append(faults, total.Name.Place.Errorf("%w", err))
		}
	}
	return errors.Join(faults...)
}

// HasFunctions reports whether any of a job's transformers is a user's code.
func HasFunctions(j *job.Job) bool {
	return slices.ContainsFunc(j.Transformers, func(t job.Transformer) bool { return builtIn[t.Name.Text] == nil })
}

// A Plan is a job's transformers, fitted to the columns of one source.
type Plan struct {
	// Columns describes the rows that come out.
	Columns []record.Column

	job   *job.Job
	steps []step
}

type step struct {
	*job.Transformer
	// in describes the rows that the step gets.
	in       []record.Column
	newStage func() Stage
}

// NewPlan fails with a [*config.Error] if a transformer does not fit the columns.
func NewPlan(j *job.Job, source []record.Column) (*Plan, error) {
	p := &Plan{Columns: source, job: j}
	if len(source) == 0 { // an empty file has no columns, and no rows either
		return p, nil
	}
	for i := range j.Transformers {
		s := step{Transformer: &j.Transformers[i], in: p.Columns}
		recipe, err := recipeOf(s.Transformer)
		if err != nil {
			return nil, err
		}
		p.Columns = slices.Clone(p.Columns)
		s.newStage, err = recipe(&p.Columns, j.Casts)
		if err != nil {
			return nil, err
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

// retype notes that a column's values are replaced. If it was part of the key, the
// rest of the key no longer tells rows apart.
func retype(columns []record.Column, index int, t record.Type) {
	if columns[index].Key {
		forgetKey(columns)
	}
	columns[index] = record.Column{Name: columns[index].Name, Type: t}
}

func forgetKey(columns []record.Column) {
	for i := range columns {
		columns[i].Key = false
	}
}

// A rowFunc is a stage with nothing to open or close.
type rowFunc func(*Row) error

func (rowFunc) Open(*Task) error         { return nil }
func (f rowFunc) Process(row *Row) error { return f(row) }
func (rowFunc) Close() error             { return nil }
