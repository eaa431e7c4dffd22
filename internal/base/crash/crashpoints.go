//go:build crashpoints

// Package crash names the instants at which tests kill or freeze a run. They exist
// only in a binary built with the tag crashpoints.
package crash

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// WAYBILL_CRASH is "kill", "freeze" or "panic", a point, and on which of its passes to act.
var (
	action, point string
	left          atomic.Int64
)

func init() {
	var pass int64
	_, _ = fmt.Sscan(os.Getenv("WAYBILL_CRASH"), &action, &point, &pass) // unset, it names no point
	left.Store(pass)
}

// At kills or freezes the process, or panics, if it was told to here.
func At(name string) {
	if name != point || left.Add(-1) != 0 {
		return
	}
	if action == "panic" {
		panic("at the crash point " + name)
	}
	if action == "freeze" {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(50 * time.Millisecond) // another thread may be the one to take the signal
		return
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}
