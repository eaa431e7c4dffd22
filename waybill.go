// Package waybill runs copying jobs from Go, and builds binaries with row functions
// of their own.
//
// [Run] runs a job and returns its verdict and accumulators; [Start] does so in the
// background, where its totals can be asked for. A run made here is like any other:
// it is in the ledger, and it sends its report.
//
// A custom binary calls [Register] and then [Main].
package waybill

import (
	"os"

	"github.com/waybill-sync/waybill/function"
	"github.com/waybill-sync/waybill/internal/cli"
	"github.com/waybill-sync/waybill/internal/run/transform"
)

// Main is the waybill command. It does not return.
func Main() {
	cli.TuneMemory()
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}

// Register lets jobs name a row function as a transformer. newFunction is called once
// for each attempt at a split, from several goroutines at a time. Register panics if
// the name is empty, is taken, or starts with dx_.
func Register(name string, newFunction func() function.Function) {
	transform.Register(name, func() transform.Stage { return stage{newFunction()} })
}

// A stage is a function as the engine calls it.
type stage struct{ function.Function }

func (s stage) Open(task *transform.Task) error {
	return s.Function.Open(task.Context(), (*function.Task)(task))
}

func (s stage) Process(row *transform.Row) error { return s.Function.Process((*function.Row)(row)) }
