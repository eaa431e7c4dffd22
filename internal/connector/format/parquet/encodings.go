package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

// bitsAt returns a number from bits that are packed lowest first. Those past the end are 0.
func bitsAt(data []byte, at, width int) (n uint64) {
	if start := at >> 3; width <= 56 && start+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[start:]) >> (at & 7) & (1<<width - 1)
	}
	for i := 0; i < width && (at+i)>>3 < len(data); i++ {
		n |= uint64(data[(at+i)>>3]>>((at+i)&7)&1) << i
	}
	return n
}

// runs decodes small numbers, which come in runs of one number and runs of packed ones.
type runs struct {
	data  []byte
	width int
	left  uint64
	// packed is nil in a run of one number.
	packed []byte
	at     int
	number uint64
}

func (r *runs) next() (_ uint64, ok bool) {
	if r.left == 0 && !r.nextRun() {
		return 0, false
	}
	r.left--
	if r.packed != nil {
		r.number, r.at = bitsAt(r.packed, r.at, r.width), r.at+r.width
	}
	return r.number, true
}

func (r *runs) nextRun() bool {
	for r.left == 0 {
		header, size := binary.Uvarint(r.data)
		if size <= 0 || header >= 1<<32 {
			return false
		}
		r.data, r.left, r.packed, r.at = r.data[size:], header>>1, nil, 0
		size = (r.width + 7) / 8
		if header&1 == 1 {
			// Some writers leave out the padding of the last run.
			size, r.packed = min(int(r.left)*r.width, len(r.data)), r.data
			r.left *= 8
			if r.width > 0 {
				r.left = uint64(size * 8 / r.width)
			}
		} else if size > len(r.data) {
			return false
		}
		r.number, r.data = bitsAt(r.data[:size], 0, r.width), r.data[size:]
	}
	return true
}

// mostDeltas bounds the memory of a page that a few bytes can describe.
const mostDeltas = 1 << 23

// cutDeltas decodes up to so many integers from the differences between them, which are packed in blocks.
func cutDeltas(data []byte, most int) (numbers []int64, rest []byte, ok bool) {
	varint := func() uint64 {
		n, size := binary.Uvarint(data)
		ok = ok && size > 0
		data = data[max(size, 0):]
		return n
	}
	signed := func() int64 { n := varint(); return int64(n>>1) ^ -int64(n&1) }
	ok = true
	blockSize, parts, count, last := varint(), varint(), varint(), signed()
	if !ok || parts == 0 || blockSize > 1<<24 || blockSize < parts || blockSize%parts != 0 ||
		count > uint64(min(most, mostDeltas)) {
		return nil, nil, false
	}
	partSize := int(blockSize / parts)
	for numbers = []int64{last}; uint64(len(numbers)) < count; {
		least := signed()
		if !ok || parts > uint64(len(data)) {
			return nil, nil, false
		}
		widths := data[:parts]
		for data = data[parts:]; len(widths) > 0 && uint64(len(numbers)) < count; widths = widths[1:] {
			width, n := int(widths[0]), min(partSize, int(count)-len(numbers))
			if width > 64 || n*width > 8*len(data) {
				return nil, nil, false
			}
			for i := range n {
				last += least + int64(bitsAt(data, i*width, width))
				numbers = append(numbers, last)
			}
			data = data[min(partSize*width/8, len(data)):]
		}
	}
	return numbers[:count], data, true
}

// A decoder gives a page's values as they would be stored plainly, or false once it has no more.
type decoder func() (raw []byte, ok bool)

var errMalformedPage = columnar.Damaged("a page's values are malformed")

func newDecoder(l *leaf, pg *page, dictionary *dictionary) (decoder, error) {
	data, integer := pg.data, l.physical == meta.Int32 || l.physical == meta.Int64
	switch encoding := pg.encoding; {
	case len(data) == 0: // every value is NULL
		return func() ([]byte, bool) { return nil, false }, nil
	case l.physical == meta.Boolean && encoding == meta.Plain:
		return booleans(runs{packed: data, width: 1, left: uint64(8 * len(data))}), nil
	case l.physical == meta.Boolean && encoding == meta.RLE:
		data, _, _ = cutSized(data)
		return booleans(runs{data: data, width: 1}), nil
	case encoding == meta.Plain:
		return plain(data, l.size), nil
	case encoding == meta.PlainDictionary, encoding == meta.RLEDictionary: //nolint:staticcheck // Hive still writes the old name
		return dictionary.lookUp(runs{data: data[1:], width: int(data[0])})
	case encoding == meta.ByteStreamSplit && l.size > 0:
		return interleaved(data, l.size)
	case encoding == meta.DeltaBinaryPacked && integer:
		return deltas(data, pg.count, l.size)
	case encoding == meta.DeltaLengthByteArray && l.physical == meta.ByteArray:
		return afterLengths(data, pg.count)
	case encoding == meta.DeltaByteArray && (l.physical == meta.ByteArray || l.physical == meta.FixedLenByteArray):
		return afterPrefixes(data, pg.count, l.size)
	default:
		return nil, fmt.Errorf("the encoding %s of %s values is not supported", encoding, l.physical)
	}
}

func booleans(bits runs) decoder {
	values := []byte{0, 1}
	return func() ([]byte, bool) {
		bit, ok := bits.next()
		return values[bit:][:1], ok
	}
}

func plain(data []byte, size int) decoder {
	if size == 0 {
		return func() (raw []byte, ok bool) {
			raw, data, ok = cutSized(data)
			return raw, ok
		}
	}
	return func() (raw []byte, _ bool) {
		if len(data) < size {
			return nil, false
		}
		raw, data = data[:size], data[size:]
		return raw, true
	}
}

// interleaved reads the first bytes of all values, then the second bytes, and so on.
func interleaved(data []byte, size int) (decoder, error) {
	if len(data)%size != 0 {
		return nil, errMalformedPage
	}
	raw, count, at := make([]byte, size), len(data)/size, -1
	return func() ([]byte, bool) {
		at++
		for i := 0; i < size && at < count; i++ {
			raw[i] = data[i*count+at]
		}
		return raw, at < count
	}, nil
}

func deltas(data []byte, most, size int) (decoder, error) {
	numbers, _, ok := cutDeltas(data, most)
	if !ok {
		return nil, errMalformedPage
	}
	raw := make([]byte, 8)
	return func() ([]byte, bool) {
		if len(numbers) == 0 {
			return nil, false
		}
		binary.LittleEndian.PutUint64(raw, uint64(numbers[0]))
		numbers = numbers[1:]
		return raw[:size], true
	}, nil
}

func afterLengths(data []byte, most int) (decoder, error) {
	lengths, data, ok := cutDeltas(data, most)
	if !ok {
		return nil, errMalformedPage
	}
	return func() (raw []byte, _ bool) {
		if len(lengths) == 0 || uint64(uint32(lengths[0])) > uint64(len(data)) {
			return nil, false
		}
		raw, data, lengths = data[:uint32(lengths[0])], data[uint32(lengths[0]):], lengths[1:]
		return raw, true
	}, nil
}

// afterPrefixes reads how much each value shares with the one before, and then the rest of each.
func afterPrefixes(data []byte, most, size int) (decoder, error) {
	shared, data, ok := cutDeltas(data, most)
	if !ok {
		return nil, errMalformedPage
	}
	suffixes, err := afterLengths(data, most)
	var raw []byte
	return func() ([]byte, bool) {
		suffix, ok := suffixes()
		if !ok || len(shared) == 0 || uint64(uint32(shared[0])) > uint64(len(raw)) {
			return nil, false
		}
		raw, shared = append(raw[:uint32(shared[0])], suffix...), shared[1:]
		return raw, size == 0 || len(raw) == size
	}, err
}

// A dictionary has the values that a chunk's pages give by number, as they are in its own page.
type dictionary struct {
	page        []byte
	count, size int
	// ends has where each ends, after a 0, if they vary in size.
	ends []uint32
}

func (d *dictionary) load(l *leaf, pg *page) error {
	const lengthBytes = 4
	*d = dictionary{page: pg.data, count: pg.count, size: l.size}
	if d.count < 0 || d.count > len(d.page)/cmp.Or(d.size, lengthBytes) {
		return errMalformedPage
	}
	if d.size > 0 {
		return nil
	}
	d.ends = make([]uint32, 1, d.count+1)
	for rest := d.page; len(d.ends) <= d.count; {
		var whole bool
		_, rest, whole = cutSized(rest)
		if !whole {
			return errMalformedPage
		}
		d.ends = append(d.ends, uint32(len(d.page)-len(rest)))
	}
	return nil
}

func (d *dictionary) lookUp(numbers runs) (decoder, error) {
	if numbers.width > 32 {
		return nil, errMalformedPage
	}
	return func() ([]byte, bool) {
		switch i, ok := numbers.next(); {
		case !ok || i >= uint64(d.count):
			return nil, false
		case d.size > 0:
			return d.page[int(i)*d.size:][:d.size], true
		default:
			return d.page[d.ends[i]+4 : d.ends[i+1]], true
		}
	}, nil
}
