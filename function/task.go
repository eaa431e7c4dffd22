package function

import (
	"slices"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

// A Task is a function's context within one attempt at one split. It is valid from
// Open to Close.
type Task transform.Task

func (t *Task) inner() *transform.Task { return (*transform.Task)(t) }

// Tag names the run, the split and the attempt. It is zero in the trial before a run.
func (t *Task) Tag() accumulator.Tag { return t.inner().Tag() }

// Param returns a global job parameter: a -p value, a launcher argument, or taskId,
// scheduleTime, sync, appId or reportPath. It is empty if unset.
func (t *Task) Param(name string) string { return params.FromContext(t.inner().Context())[name] }

// Setting returns a key of the transformer's "parameter" in the job file, such as
// "columnIndex". It is empty if unset.
func (t *Task) Setting(key string) string { return t.inner().Transformer().Parameters[key].Text }

// Paras returns the transformer's "paras".
func (t *Task) Paras() []string { return slices.Clone(t.inner().Transformer().Paras) }

// Columns returns the names of a row's columns, in order.
func (t *Task) Columns() []string { return record.Names(t.inner().Columns()) }

// Column returns the index of a column, given its name in any case, or its index as text.
// Its error, returned by Open, makes the job invalid.
func (t *Task) Column(name string) (int, error) {
	return config.FindColumn(t.Columns(), config.Phrase{Text: name, Place: t.inner().Transformer().Place})
}

// Accumulator returns the attempt's accumulator of a name, which is empty if the name
// is new. The run's totals merge those of all splits. It fails if the name has another
// kind, or is that of a control total or of one of waybill's counters. An attempt may
// have 256 names, of up to 128 bytes each.
//
// Keep the result and add to it in Process, but never from another goroutine.
func Accumulator[A accumulator.Accumulator](task *Task, name string, empty A) (A, error) {
	return transform.AddAccumulator(task.inner(), name, empty)
}
