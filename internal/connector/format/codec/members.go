package codec

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// NewGzipReader unpacks gzip members that follow one another, to the end of the input.
func NewGzipReader(in *bufio.Reader) io.Reader {
	member := new(gzip.Reader)
	return &members{in: in, open: func() (io.Reader, error) {
		err := member.Reset(in)
		member.Multistream(false)
		return member, err
	}}
}

// NewZlibReader unpacks zlib streams that follow one another, as Hadoop does with a .deflate file.
func NewZlibReader(in *bufio.Reader) io.Reader {
	return &members{in: in, open: func() (io.Reader, error) { return zlib.NewReader(in) }}
}

// members ends only where the input does, and only between two members.
type members struct {
	in *bufio.Reader
	// open starts a member, which takes no more of the input than is its own.
	open    func() (io.Reader, error)
	current io.Reader
	err     error
}

func (m *members) Read(p []byte) (n int, _ error) {
	for n == 0 && len(p) > 0 && m.err == nil {
		if m.current == nil {
			m.current, m.err = m.next()
			continue
		}
		n, m.err = m.current.Read(p)
		if m.err == io.EOF { //nolint:errorlint // a reader gives it bare
			m.current, m.err = nil, nil
		}
	}
	return n, m.err
}

func (m *members) next() (io.Reader, error) {
	if _, err := m.in.Peek(1); err != nil {
		return nil, err
	}
	member, err := m.open()
	if err == io.EOF { //nolint:errorlint // a reader gives it bare
		err = io.ErrUnexpectedEOF
	}
	return member, err
}
