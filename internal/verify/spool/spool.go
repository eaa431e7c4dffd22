// Package spool keeps on disk the hash and the key of each row that a run writes, so
// that those rows can be found in a table that holds others too.
//
// It is not synced, and may be lost or stale. Its reader checks it against the run's fingerprint.
package spool

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// Retention is how long a run's spool is kept, if nothing has removed it sooner.
const Retention = 35 * 24 * time.Hour

// A Spool is one run's folder, with a file for each split. A record is 16 bytes of hash
// and then the values of the key, packed.
type Spool struct {
	folder string
	// Shared, if set, is where it is written. It is copied to the folder as it is read.
	Shared Shared
}

// Shared keeps the spools of runs that several machines take part in, in pieces.
type Shared interface {
	Put(split, attempt int, at int64, data []byte) error
	// Get returns nil if no piece starts there.
	Get(run string, split int, at int64) ([]byte, error)
}

// Of returns the spool of a run, in a folder of spools.
func Of(parent, run string) Spool { return Spool{folder: filepath.Join(parent, run)} }

func (s Spool) path(split int) string { return filepath.Join(s.folder, strconv.Itoa(split)+".v1") }

// Remove removes the spool, and any beside it that is past its retention.
func (s Spool) Remove() {
	_ = os.RemoveAll(s.folder) // one that stays expires
	s.Expire()
}

// Expire removes the spools beside this one that are past their retention. It looks once
// a day, as there may be tens of thousands.
func (s Spool) Expire() {
	parent := filepath.Dir(s.folder)
	looked := parent + "-expired"
	if info, err := os.Stat(looked); err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return
	}
	_ = os.WriteFile(looked, []byte("\n"), 0o666) // without it, the next run looks again
	others, _ := os.ReadDir(parent)               // there may be none
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > Retention {
			_ = os.RemoveAll(filepath.Join(parent, other.Name()))
		}
	}
}

// A Writer adds to one split's file.
type Writer struct {
	path string
	// put is nil unless the spool is shared.
	put    func(at int64, data []byte) error
	key    []int
	length int64
	buf    []byte
}

// Writer returns one that goes on after so many bytes, and keeps the columns of key.
func (s Spool) Writer(split, attempt int, length int64, key []int) *Writer {
	w := &Writer{path: s.path(split), key: key, length: length}
	if s.Shared != nil {
		w.put = func(at int64, data []byte) error { return s.Shared.Put(split, attempt, at, data) }
	}
	return w
}

// Add adds a row.
func (w *Writer) Add(hi, lo uint64, rows record.Rows, row int) {
	w.buf = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(w.buf, hi), lo)
	for _, column := range w.key {
		w.buf = rows.Value(row, column).AppendPacked(w.buf)
	}
}

// Flush writes the rows added, and returns the file's length, even if it fails.
func (w *Writer) Flush() (length int64, err error) {
	data, at := w.buf, w.length
	w.buf, w.length = w.buf[:0], w.length+int64(len(data))
	switch {
	case w.put == nil:
		err = writeAt(w.path, data, at)
	case len(data) > 0:
		err = w.put(at, data)
	}
	return w.length, err
}

func writeAt(path string, data []byte, at int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, at)
	return errors.Join(err, file.Close())
}

// Fetch copies an extent from where it is shared, unless that has been done.
func (s Spool) Fetch(extent Extent) error {
	path := s.path(extent.Split)
	if info, err := os.Stat(path); s.Shared == nil || err == nil && info.Size() >= extent.Length {
		return nil
	}
	for at := int64(0); at < extent.Length; {
		data, err := s.Shared.Get(filepath.Base(s.folder), extent.Split, at)
		if err != nil || data == nil {
			return cmp.Or(err, ErrDamaged)
		}
		if err := writeAt(path, data, at); err != nil {
			return err
		}
		at += int64(len(data))
	}
	return nil
}

// An Extent is the committed part of a split's file.
type Extent struct {
	Split  int   `json:"split"`
	Length int64 `json:"length"`
}

// ErrDamaged means that a file is missing, short or garbled.
var ErrDamaged = errors.New("the spool is damaged")

// Each calls use for each row of an extent, whose key has width values. They are valid
// until use returns.
func (s Spool) Each(extent Extent, width int, use func(hi, lo uint64, key []record.Value) error) error {
	if extent.Length == 0 {
		return nil
	}
	if err := s.Fetch(extent); err != nil {
		return err
	}
	file, err := os.Open(s.path(extent.Split))
	if err != nil {
		return ErrDamaged
	}
	defer file.Close()
	in, key := bufio.NewReaderSize(io.LimitReader(file, extent.Length), 64<<10), make([]record.Value, width)
	for hash := make([]byte, 16); ; {
		_, err := io.ReadFull(in, hash)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; i < width && err == nil; i++ {
			err = readValue(in, &key[i])
		}
		if err != nil {
			return ErrDamaged
		}
		if err := use(binary.BigEndian.Uint64(hash), binary.BigEndian.Uint64(hash[8:]), key); err != nil {
			return err
		}
	}
}

func readValue(in *bufio.Reader, v *record.Value) error {
	kind, kindErr := in.ReadByte()
	n, nErr := binary.ReadVarint(in)
	size, sizeErr := binary.ReadUvarint(in)
	if kindErr != nil || nErr != nil || sizeErr != nil || record.Kind(kind) >= record.Any || size > record.MaxRowBytes {
		return ErrDamaged
	}
	*v = record.Value{Kind: record.Kind(kind), N: n, B: append(v.B[:0], make([]byte, size)...)}
	_, err := io.ReadFull(in, v.B)
	return err
}
