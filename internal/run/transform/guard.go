package transform

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/panics"
)

var errGoexit = errors.New("a row function ended its goroutine, as t.Fatal and runtime.Goexit do")

// Isolate calls users' code on a goroutine of its own, so that it returns even if
// that goroutine is ended.
func Isolate(call func() error) error {
	result := make(chan error)
	go func() {
		err := errGoexit
		defer func() { result <- err }()
		err = panics.Catch(call)
	}()
	return <-result
}

// guard turns a panic into an error that names the line of code at fault.
func guard(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v%s", value, panicSite())
		}
	}()
	return call()
}

// panicSite returns the innermost frame of a panic that is neither Go's nor waybill's.
func panicSite() string {
	const own = "github.com/waybill-sync/waybill/"
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	var standard string // the folder of Go's own packages, unless paths were trimmed
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch name := frame.Function; {
		case name == "runtime.gopanic":
			standard = strings.TrimSuffix(frame.File, "runtime/panic.go")
		case strings.HasPrefix(name, "runtime."), strings.HasPrefix(name, "internal/"), strings.HasPrefix(name, own):
		case standard == "" || !strings.HasPrefix(frame.File, standard):
			return fmt.Sprintf(", in %s at %s:%d", filepath.Base(name), filepath.Base(frame.File), frame.Line)
		}
	}
	return ""
}
