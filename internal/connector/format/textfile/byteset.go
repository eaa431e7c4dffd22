package textfile

import (
	"encoding/binary"
	"math/bits"
)

// A byteSet finds any of up to five bytes, looking at eight places at a time.
type byteSet struct {
	has   [256]bool
	words [5]uint64
}

func newByteSet(members ...byte) (s byteSet) {
	for i := range s.words {
		member := members[i%len(members)]
		s.has[member], s.words[i] = true, spread(member)
	}
	return s
}

// index returns the place of the first member at or after from, or else the text's length.
func (s *byteSet) index(text []byte, from int) int {
	for w := &s.words; from+8 <= len(text); from += 8 {
		word := binary.LittleEndian.Uint64(text[from:])
		found := firstZero(word^w[0]) | firstZero(word^w[1]) | firstZero(word^w[2]) |
			firstZero(word^w[3]) | firstZero(word^w[4])
		if found&highBits != 0 {
			return from + bits.TrailingZeros64(found&highBits)/8
		}
	}
	for from < len(text) && !s.has[text[from]] {
		from++
	}
	return from
}

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// spread returns a word with the byte in each place.
func spread(c byte) uint64 { return lowBits * uint64(c) }

// firstZero sets the high bit of a word's lowest zero byte, and of none below it.
func firstZero(word uint64) uint64 { return (word - lowBits) &^ word }

// zeroBytes returns the high bit of each zero byte.
func zeroBytes(word uint64) uint64 {
	return ^((word&^highBits + (highBits - lowBits)) | word) & highBits
}
