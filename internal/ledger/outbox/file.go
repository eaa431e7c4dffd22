package outbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// reportOpening is how every report begins.
const reportOpening = `{"runId":"`

// appendLine adds a report to a file as one whole line. A report that is cut short, as by a
// full disk, stays in the outbox, so what was written of it is taken out of the file again.
func appendLine(ctx context.Context, path string, body []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	err = writeLine(ctx, file, append(body, '\n'))
	return errors.Join(err, file.Close())
}

// writeLine uses one write, so that the lines of several processes do not mix even without a lock.
func writeLine(ctx context.Context, file *os.File, line []byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		_, err = file.Write(line)
		return err
	}

	lock := flock.New(file.Name(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	alone := tryLock(ctx, lock)

	end, tail := unfinishedLine(file.Name())
	if len(tail) > 0 {
		removed := alone && isTornReport(tail) && file.Truncate(end) == nil
		if !removed {
			line = slices.Concat([]byte("\n"), line)
		}
	}
	written, err := file.Write(line)
	if err == nil {
		return file.Sync()
	}
	if alone && written > 0 {
		takeBack(file, written)
	}
	return err
}

// tryLock reports whether the file's other writers are kept out. Only then may it be shortened.
func tryLock(ctx context.Context, lock *flock.Flock) bool {
	const patience, retryEvery = 2 * time.Second, 5 * time.Millisecond
	if runtime.GOOS == "windows" { // where a lock would keep this process's own write out too
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	locked, _ := lock.TryLockContext(ctx, retryEvery) // not every file system has locks
	return locked
}

// takeBack removes the bytes that were last written. If that fails, the next report removes them.
func takeBack(file *os.File, written int) {
	end, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		_ = file.Truncate(end - int64(written))
	}
}

// unfinishedLine returns what follows a file's last line end, and where that begins.
// It returns nothing for a file that cannot be read.
func unfinishedLine(path string) (start int64, tail []byte) {
	const blockBytes, mostBytes = 64 << 10, 8 << 20
	file, err := os.Open(path)
	if err != nil {
		return 0, nil
	}
	defer file.Close()
	start, err = file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, nil
	}
	for start > 0 && len(tail) < mostBytes {
		block := make([]byte, min(start, blockBytes))
		start -= int64(len(block))
		if _, err := file.ReadAt(block, start); err != nil {
			return 0, nil
		}
		tail = slices.Concat(block, tail)
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			return start + int64(i) + 1, tail[i+1:]
		}
	}
	return start, tail
}

// isTornReport reports whether text is the beginning of a report, and not all of one.
func isTornReport(text []byte) bool {
	opening := reportOpening[:min(len(text), len(reportOpening))]
	if !bytes.HasPrefix(text, []byte(opening)) {
		return false
	}
	var value json.RawMessage
	return errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(&value), io.ErrUnexpectedEOF)
}
