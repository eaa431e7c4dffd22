package orc

import "google.golang.org/protobuf/encoding/protowire"

// A byteReader decodes runs of 3 to 130 equal bytes, and lists of up to 128.
type byteReader struct {
	in      *input
	left    int
	literal bool
	value   byte
}

func (r *byteReader) next() byte {
	if r.left == 0 {
		header := int(int8(r.in.byte()))
		r.left, r.literal = -header, header < 0
		if !r.literal {
			r.left, r.value = header+leastRun, r.in.byte()
		}
	}
	r.left--
	if r.literal {
		return r.in.byte()
	}
	return r.value
}

// A bitReader gives each byte's highest bit first.
type bitReader struct {
	byteReader
	bits, mask byte
}

func (r *bitReader) next() bool {
	r.mask >>= 1
	if r.mask == 0 {
		r.bits, r.mask = r.byteReader.next(), 0x80
	}
	return r.bits&r.mask != 0
}

// An intReader decodes either version of the run-length code for integers, a run at a time.
type intReader struct {
	in               *input
	signed, version2 bool
	run              []int64
	taken            int
}

func (r *intReader) next() int64 {
	if r.taken == len(r.run) {
		r.run, r.taken = r.run[:0], 0
		if r.version2 {
			r.readRun2(r.in.byte())
		} else {
			r.readRun1(int(int8(r.in.byte())))
		}
	}
	r.taken++
	return r.run[r.taken-1]
}

func (r *intReader) value(n uint64) int64 {
	if r.signed {
		return protowire.DecodeZigZag(n)
	}
	return int64(n)
}

func (r *intReader) readRun1(header int) {
	for range -header {
		r.run = append(r.run, r.value(r.in.varint()))
	}
	if header >= 0 {
		step := int64(int8(r.in.byte()))
		r.progress(r.value(r.in.varint()), step, header+leastRun)
	}
}

func (r *intReader) progress(first, step int64, count int) {
	for i := range int64(count) {
		r.run = append(r.run, first+i*step)
	}
}

// widths are the numbers of bits that five bits can name.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
	64,
}

func (r *intReader) readRun2(header byte) {
	if header>>6 == formRepeat {
		r.progress(r.value(r.in.bigEndian(int(header>>3&7)+1)), 0, int(header&7)+leastRun)
		return
	}
	widthCode, count := header>>1&31, (int(header&1)<<8|int(r.in.byte()))+1
	switch header >> 6 {
	case formDirect:
		r.unpack(count, widths[widthCode])
		for i, n := range r.run {
			r.run[i] = r.value(uint64(n))
		}
	case formPatched:
		r.readPatched(count, widths[widthCode])
	case formDelta:
		r.readDeltas(count, widthCode)
	}
}

// unpack adds numbers of some width to the run. They start at a byte, highest bit first.
func (r *intReader) unpack(count, width int) {
	var held uint64
	var heldBits int
	for range count {
		var n uint64
		for need := width; need > 0; {
			if heldBits == 0 {
				held, heldBits = uint64(r.in.byte()), 8
			}
			take := min(need, heldBits)
			need, heldBits = need-take, heldBits-take
			n = n<<take | held>>heldBits&(1<<take-1)
		}
		r.run = append(r.run, int64(n))
	}
}

// readDeltas reads numbers that only rise or only fall, by one step if there is no width.
func (r *intReader) readDeltas(count int, widthCode byte) {
	first := r.value(r.in.varint())
	step := protowire.DecodeZigZag(r.in.varint())
	if widthCode == 0 || count < 2 {
		r.progress(first, step, count)
		return
	}
	r.progress(first, step, 2)
	r.unpack(count-2, widths[widthCode])
	for i := 2; i < count; i++ {
		if step < 0 {
			r.run[i] = -r.run[i]
		}
		r.run[i] += r.run[i-1]
	}
}

// readPatched reads distances from a base, and then the high bits of the few that are far from it.
func (r *intReader) readPatched(count, width int) {
	third, fourth := r.in.byte(), r.in.byte()
	baseBytes := int(third>>5) + 1
	patchWidth := widths[third&31]
	gapWidth := int(fourth>>5) + 1
	patches := int(fourth & 31)
	magnitude, sign := r.in.bigEndian(baseBytes), uint64(1)<<(8*baseBytes-1)
	base := int64(magnitude &^ sign)
	if magnitude&sign != 0 {
		base = -base
	}
	r.unpack(count, width)
	for _, entryWidth := range widths {
		if entryWidth >= patchWidth+gapWidth {
			r.unpack(patches, entryWidth)
			break
		}
	}
	if len(r.run) != count+patches {
		r.in.fail("a patch is too wide")
	}
	at := uint64(0)
	for _, entry := range r.run[count:] {
		at += uint64(entry) >> patchWidth
		if at >= uint64(count) {
			r.in.fail("a patch lies outside its run")
			break
		}
		r.run[at] |= entry & (1<<patchWidth - 1) << width
	}
	r.run = r.run[:count]
	for i := range r.run {
		r.run[i] += base
	}
}
