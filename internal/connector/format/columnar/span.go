package columnar

import (
	"io"
	"slices"
)

// A Span reads a range of a file in order, and in few requests. The range has been checked against the
// file's size, so nothing is allocated for bytes that are not there.
type Span struct {
	in io.ReaderAt
	// next is the offset of the first byte that is not buffered.
	next, end int64
	ahead     int
	buf, held []byte
}

// readAhead is shared among the spans of a group.
const readAhead, leastAhead = 4 << 20, 16 << 10

// NewSpan returns one of so many that are read side by side.
func NewSpan(in io.ReaderAt, offset, length int64, among int) *Span {
	if w, ok := in.(*window); ok && w.has(offset, length) {
		return &Span{held: w.data[offset-w.offset:][:length]}
	}
	return &Span{in: in, next: offset, end: offset + length, ahead: max(readAhead/max(among, 8), leastAhead)}
}

// Left returns how many bytes have not been taken.
func (s *Span) Left() int64 { return int64(len(s.held)) + s.end - s.next }

// Peek returns at least n bytes, or all that are left. They are valid until the next Peek or Take.
func (s *Span) Peek(n int) ([]byte, error) {
	if len(s.held) >= n || s.next == s.end {
		return s.held, nil
	}
	had, more := len(s.held), int(min(int64(max(n-len(s.held), s.ahead)), s.end-s.next))
	s.buf = slices.Grow(append(s.buf[:0], s.held...), more)[:had+more]
	if _, err := s.in.ReadAt(s.buf[had:], s.next); err != nil {
		return nil, err
	}
	s.held, s.next = s.buf, s.next+int64(more)
	return s.held, nil
}

// Take is Peek for exactly n bytes, which it passes.
func (s *Span) Take(n int) ([]byte, error) {
	if n < 0 || int64(n) > s.Left() {
		return nil, Damaged("%d bytes are claimed where %d are left", n, s.Left())
	}
	held, err := s.Peek(n)
	if err != nil {
		return nil, err
	}
	s.held = held[n:]
	return held[:n:n], nil
}

// Borrow is Take for bytes that are needed only until the scratch space is next used. So the spans
// of a group need not each keep room for their largest block.
func (s *Span) Borrow(n int, scratch *[]byte) ([]byte, error) {
	if n <= len(s.held) || n <= s.ahead || int64(n) > s.Left() {
		return s.Take(n)
	}
	had := len(s.held)
	*scratch = append(slices.Grow((*scratch)[:0], n), s.held...)[:n]
	if _, err := s.in.ReadAt((*scratch)[had:], s.next); err != nil {
		return nil, err
	}
	s.held, s.next = nil, s.next+int64(n-had)
	return *scratch, nil
}

// A window holds a part of a file, so that its many small reads are one request.
type window struct {
	in     io.ReaderAt
	offset int64
	data   []byte
}

func (w *window) load(offset, length int64) error {
	w.offset, w.data = offset, slices.Grow(w.data[:0], int(length))[:length]
	_, err := w.in.ReadAt(w.data, offset)
	return err
}

func (w *window) has(offset, length int64) bool {
	return offset >= w.offset && offset+length <= w.offset+int64(len(w.data))
}

func (w *window) ReadAt(p []byte, offset int64) (int, error) {
	if !w.has(offset, int64(len(p))) {
		return w.in.ReadAt(p, offset)
	}
	return copy(p, w.data[offset-w.offset:]), nil
}
