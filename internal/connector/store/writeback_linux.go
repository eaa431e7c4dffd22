package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk begin on a range of a file, and does not wait for it.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // the last sync is the one that counts
}
