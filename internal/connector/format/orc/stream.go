package orc

import (
	"bytes"
	"encoding/binary"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

// A packing is how a file's streams are cut into blocks. Three bytes before each
// block hold twice its length, and one more if it was left unpacked.
type packing struct {
	codec     codec.Compression
	blockSize int
}

const blockHeader, mostBlockSize = 3, 1 << 23

// An input is a stream's content. After its first failure it gives zeros, so that decoders check only once a value.
type input struct {
	packing
	span        *columnar.Span
	unread      []byte
	block, copy []byte
	err         error
}

func (in *input) fail(format string, args ...any) {
	in.unread = nil
	if in.err == nil {
		in.err = columnar.Damaged(format, args...)
	}
}

// fill reports whether there is anything to read.
func (in *input) fill() bool {
	for len(in.unread) == 0 && in.err == nil && in.span != nil && in.span.Left() > 0 {
		in.unread, in.err = in.nextBlock()
	}
	return len(in.unread) > 0
}

func (in *input) nextBlock() ([]byte, error) {
	if in.codec == codec.Uncompressed {
		held, err := in.span.Peek(1)
		if err != nil {
			return nil, err
		}
		return in.span.Take(len(held))
	}
	header, err := in.span.Take(blockHeader)
	if err != nil {
		return nil, err
	}
	size := int(header[0]) | int(header[1])<<8 | int(header[2])<<16
	block, err := in.span.Take(size >> 1)
	if err != nil || size&1 == 1 {
		return block, err
	}
	in.block, err = codec.Unpack(in.codec, in.block, block, in.blockSize)
	if err != nil {
		return nil, columnar.Damaged("%w", err)
	}
	return in.block, nil
}

func (in *input) byte() byte {
	if len(in.unread) == 0 && !in.fill() {
		in.fail("a stream ends too soon")
		return 0
	}
	b := in.unread[0]
	in.unread = in.unread[1:]
	return b
}

// bytes are valid until the next call. They are gathered as they come, whatever n claims.
func (in *input) bytes(n int) []byte {
	if n <= len(in.unread) {
		taken := in.unread[:n]
		in.unread = in.unread[n:]
		return taken
	}
	for in.copy = in.copy[:0]; len(in.copy) < n; {
		if !in.fill() {
			in.fail("a stream ends too soon")
			break
		}
		size := min(n-len(in.copy), len(in.unread))
		in.copy, in.unread = append(in.copy, in.unread[:size]...), in.unread[size:]
	}
	return in.copy
}

// whole returns all that is left, as a message.
func (in *input) whole() (all message, _ error) {
	for ; in.fill() && len(all) <= columnar.MaxFooterBytes; in.unread = nil {
		all = append(all, in.unread...)
	}
	if len(all) > columnar.MaxFooterBytes {
		in.fail("a footer is over the limit of %d MiB", columnar.MaxFooterBytes>>20)
	} else if !all.valid() {
		in.fail("a footer is malformed")
	}
	return all, in.err
}

func (in *input) varint() (n uint64) {
	for shift := 0; shift < 70; shift += 7 {
		b := in.byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	in.fail("a number is too long")
	return 0
}

func (in *input) bigEndian(size int) (n uint64) {
	for range size {
		n = n<<8 | uint64(in.byte())
	}
	return n
}

// An output is a stream that is being made.
type output struct {
	packing
	// content is what has not been packed into blocks yet.
	content []byte
	blocks  [][]byte
	packed  int
}

func (out *output) size() int { return out.packed + len(out.content) }

// appendPosition appends where the next byte will be, as a row index gives it. Less than a block must be waiting.
func (out *output) appendPosition(positions []byte) []byte {
	if out.codec == codec.Uncompressed {
		return binary.AppendUvarint(positions, uint64(out.size()))
	}
	return binary.AppendUvarint(binary.AppendUvarint(positions, uint64(out.packed)), uint64(len(out.content)))
}

// pack makes blocks while there is enough content, or any at the stream's end. It returns its scratch space.
func (out *output) pack(scratch []byte, end bool) []byte {
	rest := out.content
	for len(rest) >= out.blockSize || end && len(rest) > 0 {
		content := rest[:min(len(rest), out.blockSize)]
		block := content
		rest = rest[len(content):]
		if out.codec == codec.Uncompressed {
			block = bytes.Clone(content)
		} else {
			scratch = codec.Pack(out.codec, scratch, content)
			header := len(content)<<1 | 1
			if len(scratch) > 0 && len(scratch) < len(content) {
				block, header = scratch, len(scratch)<<1
			}
			framed := make([]byte, 0, blockHeader+1+len(block))
			framed = binary.LittleEndian.AppendUint32(framed, uint32(header))
			block = append(framed[:blockHeader], block...)
		}
		out.blocks = append(out.blocks, block)
		out.packed += len(block)
	}
	if len(rest) < len(out.content) {
		out.content = out.content[:copy(out.content, rest)]
	}
	return scratch
}
