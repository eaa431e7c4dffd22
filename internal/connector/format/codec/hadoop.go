package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// mostInHadoopFrame is far above the 256 KiB that Hadoop packs at a time, unless a line is longer.
const mostInHadoopFrame = 128 << 20

// NewHadoopReader unpacks the frames in which Hadoop keeps Snappy and LZ4: each is the size of
// its content, and then blocks with their own sizes before them.
func NewHadoopReader(c Compression, in io.Reader) io.Reader {
	return &hadoopReader{codec: c, in: in}
}

type hadoopReader struct {
	codec       Compression
	in          io.Reader
	block       bytes.Buffer
	buf, unread []byte
	// left is how much of the frame's content is in blocks to come.
	left uint32
}

func (r *hadoopReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.left == 0 {
			if err := binary.Read(r.in, binary.BigEndian, &r.left); err != nil {
				return 0, err
			}
		} else if err := r.nextBlock(); err == io.EOF { //nolint:errorlint // a wrapped one is a lost connection
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *hadoopReader) nextBlock() (err error) {
	var size uint32
	if err := binary.Read(r.in, binary.BigEndian, &size); err != nil {
		return err
	}
	if max(size, r.left) > mostInHadoopFrame {
		return fmt.Errorf("it is not Hadoop's %s data, or is damaged", r.codec)
	}
	r.block.Reset()
	if _, err := io.CopyN(&r.block, r.in, int64(size)); err != nil {
		return err
	}
	r.buf, err = Unpack(r.codec, r.buf, r.block.Bytes(), int(r.left))
	r.unread, r.left = r.buf, r.left-uint32(len(r.buf))
	return err
}

// hadoopFrame leaves room in the 256 KiB that Hadoop's reader has, for a block that packing makes larger.
const hadoopFrame = 192 << 10

// NewHadoopWriter makes what NewHadoopReader reads. Closing it leaves out open.
func NewHadoopWriter(c Compression, out io.Writer) io.WriteCloser {
	return hadoopWriter{bufio.NewWriterSize(&frameWriter{codec: c, out: out}, hadoopFrame)}
}

type hadoopWriter struct{ *bufio.Writer }

func (w hadoopWriter) Close() error { return w.Flush() }

type frameWriter struct {
	codec Compression
	out   io.Writer
	buf   []byte
}

func (w *frameWriter) Write(p []byte) (written int, _ error) {
	for content := range slices.Chunk(p, hadoopFrame) {
		w.buf = Pack(w.codec, w.buf, content)
		if err := binary.Write(w.out, binary.BigEndian, [2]uint32{uint32(len(content)), uint32(len(w.buf))}); err != nil {
			return written, err
		}
		if _, err := w.out.Write(w.buf); err != nil {
			return written, err
		}
		written += len(content)
	}
	return written, nil
}
