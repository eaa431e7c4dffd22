package orc

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The lengths of a run of bytes, and of a list of them between runs.
const leastRun, mostRun, mostLiterals = 3, 130, 128

// A coding is what a stream's values are.
type coding uint8

const (
	rawBytes coding = iota
	byteRuns
	bitRuns
	unsignedRuns
	signedRuns
)

// A streamWriter encodes the values of one stream. Integers are in the second version of the run-length code.
type streamWriter struct {
	output
	kind   uint64
	coding coding
	// values have not been encoded yet.
	values []int64
	// bits are those of a byte that is not full, after a leading 1.
	bits int64
}

func (w *streamWriter) add(n int64) {
	w.values = append(w.values, n)
	if len(w.values) == 2*mostInRun {
		w.encode()
	}
}

func (w *streamWriter) addBit(set bool) {
	w.bits = max(w.bits, 1) << 1
	if set {
		w.bits |= 1
	}
	if w.bits > 0xff {
		w.add(w.bits & 0xff)
		w.bits = 0
	}
}

// appendPosition appends where the next value will be. It starts a run, so a reader need skip no values before it.
func (w *streamWriter) appendPosition(positions []byte, scratch *[]byte) []byte {
	w.encode()
	*scratch = w.pack(*scratch, false)
	positions = w.output.appendPosition(positions)
	if w.coding != rawBytes {
		positions = append(positions, 0)
	}
	if w.coding == bitRuns {
		positions = append(positions, byte(max(bits.Len64(uint64(w.bits))-1, 0)))
	}
	return positions
}

// end encodes and packs all that was added.
func (w *streamWriter) end(scratch *[]byte) {
	for w.bits != 0 {
		w.addBit(false)
	}
	w.encode()
	*scratch = w.pack(*scratch, true)
}

func (w *streamWriter) encode() {
	for values := w.values; len(values) > 0; {
		if w.coding < unsignedRuns {
			values = values[w.encodeBytes(values):]
		} else {
			values = values[w.encodeIntegers(values[:min(len(values), mostInRun)]):]
		}
	}
	w.values = w.values[:0]
}

// repeats returns how many of the first values are equal, up to a limit.
func repeats(values []int64, most int) (n int) {
	for n < min(len(values), most) && values[n] == values[0] {
		n++
	}
	return n
}

// beforeRun returns how many values come before the first run of some length.
func beforeRun(values []int64, length int) (n int) {
	for n < len(values) && repeats(values[n:], length) < length {
		n++
	}
	return n
}

// encodeBytes encodes one run or one list, and returns its length.
func (w *streamWriter) encodeBytes(values []int64) int {
	if n := repeats(values, mostRun); n >= leastRun {
		w.content = append(w.content, byte(n-leastRun), byte(values[0]))
		return n
	}
	n := beforeRun(values[:min(len(values), mostLiterals)], leastRun)
	w.content = append(w.content, byte(-n))
	for _, value := range values[:n] {
		w.content = append(w.content, byte(value))
	}
	return n
}

// The forms of a run of integers, and how long it can be.
const (
	formRepeat, formDirect, formPatched, formDelta = 0, 1, 2, 3
	mostInRepeat, mostInRun                        = 10, 512
)

func (w *streamWriter) stored(n int64) uint64 {
	if w.coding == signedRuns {
		return protowire.EncodeZigZag(n)
	}
	return uint64(n)
}

// encodeIntegers encodes one run, and returns its length.
func (w *streamWriter) encodeIntegers(values []int64) int {
	n := repeats(values, mostInRun)
	if n >= leastRun && n <= mostInRepeat {
		size := max(bits.Len64(w.stored(values[0]))+7, 8) / 8
		w.content = append(w.content, byte(formRepeat<<6|(size-1)<<3|(n-leastRun)))
		w.content = appendPacked(w.content, []uint64{w.stored(values[0])}, 8*size)
		return n
	}
	if n < leastRun {
		// Among narrow values, a short run saves less than the headers cost.
		width := bits.Len64(w.stored(slices.Max(values)) | w.stored(slices.Min(values)))
		n = max(beforeRun(values, max(leastRun, 40/max(width, 1))), 1)
	}
	var held [mostInRun]uint64
	if !w.encodeDeltas(values[:n], held[:0]) && !w.encodePatched(values[:n], held[:0]) {
		w.encodeDirect(values[:n], held[:0])
	}
	return n
}

func (w *streamWriter) appendHeader(form byte, widthCode, count int) {
	w.content = append(w.content, form<<6|byte(widthCode<<1)|byte((count-1)>>8), byte(count-1))
}

// codeOf returns that of the least width that has so many bits.
func codeOf(width int) int {
	code, _ := slices.BinarySearch(widths[:], width)
	return code
}

// packedCode is codeOf for the values of a run. A codec finds more in them if they keep to the edges of bytes.
func (w *streamWriter) packedCode(width int) int {
	if w.codec.FindsSymbols() && width > 8 {
		width = (width + 7) &^ 7
	} else if w.codec.FindsSymbols() {
		width = 1 << bits.Len(uint(max(width, 1)-1))
	}
	return codeOf(width)
}

func (w *streamWriter) encodeDirect(values []int64, held []uint64) {
	var all uint64
	for _, n := range values {
		held = append(held, w.stored(n))
		all |= w.stored(n)
	}
	code := w.packedCode(bits.Len64(all))
	w.appendHeader(formDirect, code, len(values))
	w.content = appendPacked(w.content, held, widths[code])
}

// encodeDeltas reports whether the values only rise or only fall. Readers take the direction from the first step.
func (w *streamWriter) encodeDeltas(values []int64, held []uint64) bool {
	if len(values) <= leastRun || slices.Max(values)-slices.Min(values) < 0 {
		return false
	}
	first, even := values[1]-values[0], true
	var all uint64
	for i := 2; i < len(values); i++ {
		step := values[i] - values[i-1]
		even = even && step == first
		if first < 0 {
			step = -step
		}
		if step < 0 || first == 0 && step != 0 {
			return false
		}
		held, all = append(held, uint64(step)), all|uint64(step)
	}
	code := max(w.packedCode(bits.Len64(all)), 1) // 0 stands for even steps
	if even {
		code, held = 0, nil
	}
	w.appendHeader(formDelta, code, len(values))
	w.content = binary.AppendUvarint(w.content, w.stored(values[0]))
	w.content = binary.AppendUvarint(w.content, protowire.EncodeZigZag(first))
	w.content = appendPacked(w.content, held, widths[code])
	return true
}

// encodePatched reports whether it is shorter to give the values' distances from the least, and apart from
// those the high bits of the few that are far from it.
func (w *streamWriter) encodePatched(values []int64, held []uint64) bool {
	const mostPatches, gapWidth, mostGap, overhead = 29, 8, 255, 12 * 8 // two more patches may only bridge gaps
	base, most := slices.Min(values), slices.Max(values)
	if base <= -1<<55 || most >= 1<<55 {
		return false
	}
	var counts [65]int
	for _, n := range values {
		held = append(held, uint64(n-base))
		counts[bits.Len64(uint64(n-base))]++
	}
	whole := bits.Len64(uint64(most - base))
	width := whole
	for far := counts[width]; width > 1 && far <= min(mostPatches, len(values)/16); far += counts[width] {
		width--
	}
	code := w.packedCode(width)
	width = widths[code]
	patchCode := codeOf(whole - width)
	patches, last := make([]uint64, 0, mostPatches+2), 0
	for i, n := range held {
		for ; n>>width != 0 && i-last > mostGap; last += mostGap {
			patches = append(patches, mostGap<<widths[patchCode])
		}
		if n>>width != 0 {
			patches = append(patches, uint64(i-last)<<widths[patchCode]|n>>width)
			held[i], last = n&(1<<width-1), i
		}
	}
	if len(patches) == 0 { // readers expect one, which may change nothing
		patches = append(patches, 0)
	}
	entryWidth := widths[codeOf(widths[patchCode]+gapWidth)]
	directWidth := widths[w.packedCode(bits.Len64(w.stored(base)|w.stored(most)))]
	if len(values)*width+len(patches)*entryWidth+overhead >= len(values)*directWidth {
		return false
	}
	magnitude := uint64(max(base, -base))
	baseBytes := bits.Len64(magnitude)/8 + 1
	if base < 0 {
		magnitude |= 1 << (8*baseBytes - 1)
	}
	w.appendHeader(formPatched, code, len(values))
	w.content = append(w.content, byte((baseBytes-1)<<5|patchCode), byte((gapWidth-1)<<5|len(patches)))
	w.content = appendPacked(w.content, []uint64{magnitude}, 8*baseBytes)
	w.content = appendPacked(appendPacked(w.content, held, width), patches, entryWidth)
	return true
}

// appendPacked puts the highest bits first. A width over 32 is a multiple of 8.
func appendPacked(dst []byte, numbers []uint64, width int) []byte {
	var held uint64
	var count int
	for _, n := range numbers {
		held = held<<width | n
		for count += width; count >= 8; count -= 8 {
			dst = append(dst, byte(held>>(count-8)))
		}
	}
	if count > 0 {
		dst = append(dst, byte(held<<(8-count)))
	}
	return dst
}
