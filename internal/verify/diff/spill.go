package diff

import (
	"encoding/binary"
	"fmt"
	"os"
	"sync"
)

const (
	buckets, shelves = 1 << 16, 1 << 6
	blockBytes       = 32 << 10
	headBytes        = 8 + 8 + 1 + 4
)

func bucketOf(key uint64) int { return int(key >> 48) }
func shelfOf(bucket int) int  { return bucket / (buckets / shelves) }

type bucketSet [buckets]bool

// An origin is where a row was read.
type origin uint8

const (
	source origin = iota
	target
	// unfit rows are the source's, and could not be written.
	unfit
)

// An entry is a row as it is spilled: its head, and then some of its values, packed.
type entry struct {
	key, hash uint64
	origin    origin
	values    extent
}

type extent struct {
	offset int64
	length int32
}

// A spill is a temporary file of blocks of entries. Each block is of one shelf of buckets.
type spill struct {
	file   *os.File
	mu     sync.Mutex
	size   int64
	blocks [shelves][]extent
}

func newSpill() (*spill, error) {
	file, err := os.CreateTemp("", "waybill-diff-")
	if err != nil {
		return nil, spillError(err)
	}
	_ = os.Remove(file.Name()) // so that a killed process leaves nothing, where the system allows
	return &spill{file: file}, nil
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the comparison's temporary file, whose folder TMPDIR sets: %w", err)
}

func (s *spill) close() error {
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // it is most likely gone
	return err
}

func (s *spill) add(shelf int, block []byte) error {
	s.mu.Lock()
	at := extent{s.size, int32(len(block))}
	s.size, s.blocks[shelf] = s.size+int64(len(block)), append(s.blocks[shelf], at)
	s.mu.Unlock()
	_, err := s.file.WriteAt(block, at.offset)
	return spillError(err)
}

// beginEntry appends a head, whose length endEntry fills in once the values follow it.
func beginEntry(block []byte, key, hash uint64, from origin) []byte {
	return append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(block, key), hash), byte(from), 0, 0, 0, 0)
}

func endEntry(entry []byte) {
	binary.LittleEndian.PutUint32(entry[headBytes-4:], uint32(len(entry)-headBytes))
}

func (s *spill) bytes(at extent, buf []byte) ([]byte, error) {
	buf = append(buf[:0], make([]byte, at.length)...)
	_, err := s.file.ReadAt(buf, at.offset)
	return buf, spillError(err)
}

// each shows the entries of a group, those of one part in their order.
func (s *spill) each(g group, see func(entry)) (err error) {
	var block []byte
	for _, at := range s.blocks[shelfOf(g.from)] {
		block, err = s.bytes(at, block)
		if err != nil {
			return err
		}
		for i := 0; i < len(block); {
			e := entry{
				key:    binary.LittleEndian.Uint64(block[i:]),
				hash:   binary.LittleEndian.Uint64(block[i+8:]),
				origin: origin(block[i+16]),
			}
			e.values = extent{at.offset + int64(i+headBytes), int32(binary.LittleEndian.Uint32(block[i+17:]))}
			i += headBytes + int(e.values.length)
			if g.has(bucketOf(e.key)) {
				see(e)
			}
		}
	}
	return nil
}

// A group is buckets of one shelf that fit in memory together.
type group struct {
	from, to int
	chosen   *bucketSet
}

func (g group) has(bucket int) bool { return bucket >= g.from && bucket < g.to && g.chosen[bucket] }

// groupRows bounds the memory of a group. It is a variable for tests.
var groupRows int64 = 400_000

func groupsOf(chosen *bucketSet, rows *[buckets]int64) (groups []group) {
	var size int64
	for bucket, in := range chosen {
		if !in {
			continue
		}
		if n := len(groups); n == 0 || shelfOf(groups[n-1].from) != shelfOf(bucket) || size+rows[bucket] > groupRows {
			groups, size = append(groups, group{from: bucket, chosen: chosen}), 0
		}
		groups[len(groups)-1].to, size = bucket+1, size+rows[bucket]
	}
	return groups
}
