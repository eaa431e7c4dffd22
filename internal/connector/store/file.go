package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A File is one as it was found. Reading it gives Size bytes or fails, so a download that breaks off is never a shorter
// file.
type File struct {
	Store Store
	Path  string
	Size  int64
}

// Find returns the file at a path.
func Find(ctx context.Context, s Store, path string) (File, error) {
	entry, err := s.Stat(ctx, path)
	return File{s, path, entry.Size}, err
}

func (f File) String() string { return f.Store.URL(f.Path) }

// Section reads from one offset up to another. It asks the store only when it is first read.
func (f File) Section(ctx context.Context, from, to int64) io.ReadCloser {
	return &section{ctx: ctx, file: f, offset: from, end: min(to, f.Size)}
}

type section struct {
	ctx         context.Context
	file        File
	offset, end int64
	in          io.ReadCloser
	// failure is kept, since a buffered reader that has been peeked at forgets it.
	failure error
}

func (s *section) Read(p []byte) (n int, err error) {
	if s.offset >= s.end {
		return 0, io.EOF
	}
	if s.in == nil && s.failure == nil {
		s.in, s.failure = s.file.Store.Open(s.ctx, s.file.Path, s.offset, s.end-s.offset)
		s.failure = neverEOF(s.failure)
	}
	if s.failure != nil {
		return 0, s.failure
	}
	n, err = s.in.Read(p[:min(int64(len(p)), s.end-s.offset)])
	s.offset += int64(n)
	switch {
	case s.offset == s.end:
	case err == io.EOF: // a wrapped one is a lost connection
		s.failure = s.endedEarly()
	default:
		s.failure = neverEOF(err)
	}
	return n, s.failure
}

// neverEOF keeps a lost connection, whose error may wrap [io.EOF], from passing for the end of a file.
func neverEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return connector.Transient(errors.New(err.Error()))
	}
	return err
}

func (s *section) endedEarly() error {
	if now, err := s.file.Store.Stat(s.ctx, s.file.Path); err == nil && now.Size != s.file.Size {
		return fmt.Errorf("%w: the file had %d bytes, and has %d", connector.ErrChanged, s.file.Size, now.Size)
	}
	return connector.Transient(fmt.Errorf("the download broke off after %d of %d bytes", s.offset, s.file.Size))
}

func (s *section) Close() error {
	if s.in != nil {
		_ = s.in.Close() // every byte that was wanted has been counted
	}
	return nil
}

// ReaderAt makes a request for each read, so reads should be large.
func (f File) ReaderAt(ctx context.Context) io.ReaderAt { return readerAt{ctx, f} }

type readerAt struct {
	ctx  context.Context
	file File
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	in := r.file.Section(r.ctx, offset, offset+int64(len(p)))
	defer in.Close()
	n, err := io.ReadFull(in, p)
	if errors.Is(err, io.ErrUnexpectedEOF) && offset+int64(n) == r.file.Size {
		err = io.EOF
	}
	return n, err
}
