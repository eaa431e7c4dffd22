package files

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// sorterBytes is how much a sorter holds in memory.
const sorterBytes = 4 << 20

// A sorter groups rows by their partition, in a temporary file. Each time that its memory is full, it adds a
// segment for each partition that has rows there. A segment starts with the place of the partition's last one.
type sorter struct {
	width      int
	partitions []sortedPartition
	numbers    map[string]int32
	// packed has the values of the rows that are in memory.
	packed []byte
	rows   []packedRow

	file *os.File
	size int64
}

type sortedPartition struct {
	name string
	last segment
	size int64
}

// A segment is a part of the file. One of no length is none.
type segment struct{ offset, length int64 }

const segmentHeader = 16

type packedRow struct{ partition, start, end int32 }

func newSorter(width int) (*sorter, error) {
	file, err := os.CreateTemp("", "waybill-partitions-")
	if err != nil {
		return nil, sorterError(err)
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing, where the system allows it
	return &sorter{width: width, numbers: map[string]int32{}, file: file}, nil
}

func sorterError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sorting the rows by partition in a temporary file, whose folder TMPDIR can choose: %w", err)
}

func (s *sorter) close() {
	_ = s.file.Close() // its content is of no more use
	_ = os.Remove(s.file.Name())
}

func (s *sorter) add(partition []byte, rows record.Rows, row int) error {
	number, known := s.numbers[string(partition)]
	if !known {
		if len(s.partitions) == maxPartitions {
			return fmt.Errorf("the rows fall into more than the limit of %d partitions; partition by columns with fewer values", maxPartitions)
		}
		number = int32(len(s.partitions))
		s.partitions = append(s.partitions, sortedPartition{name: string(partition)})
		s.numbers[s.partitions[number].name] = number
	}
	start := len(s.packed)
	for column := range s.width {
		s.packed = rows.Value(row, column).AppendPacked(s.packed)
	}
	s.rows = append(s.rows, packedRow{number, int32(start), int32(len(s.packed))})
	if len(s.packed)+12*len(s.rows) < sorterBytes {
		return nil
	}
	return s.spill()
}

// spill empties the memory into the file.
func (s *sorter) spill() error {
	slices.SortFunc(s.rows, func(a, b packedRow) int { return int(cmp.Or(a.partition-b.partition, a.start-b.start)) })
	out := bufio.NewWriterSize(s.file, 64<<10) // which keeps its first error for Flush
	for rows := s.rows; len(rows) > 0; {
		number := rows[0].partition
		p, next := &s.partitions[number], segment{s.size, segmentHeader}
		header := binary.LittleEndian.AppendUint64(out.AvailableBuffer(), uint64(p.last.offset))
		_, _ = out.Write(binary.LittleEndian.AppendUint64(header, uint64(p.last.length)))
		for ; len(rows) > 0 && rows[0].partition == number; rows = rows[1:] {
			n, _ := out.Write(s.packed[rows[0].start:rows[0].end])
			next.length += int64(n)
		}
		p.last, p.size, s.size = next, p.size+next.length, s.size+next.length
	}
	s.packed, s.rows = s.packed[:0], s.rows[:0]
	return sorterError(out.Flush())
}

// end readies it for reading.
func (s *sorter) end() error {
	err := s.spill()
	s.packed, s.rows = nil, nil
	return err
}

// read gives a partition's rows in the order in which they were added. Calls may run at the same time.
func (s *sorter) read(p *sortedPartition, use func(record.Rows) error) error {
	var segments []segment
	var header [segmentHeader]byte
	for at := p.last; at.length > 0; {
		segments = append(segments, at)
		if _, err := s.file.ReadAt(header[:], at.offset); err != nil {
			return sorterError(err)
		}
		at = segment{int64(binary.LittleEndian.Uint64(header[:])), int64(binary.LittleEndian.Uint64(header[8:]))}
	}
	var packed []byte
	batch := record.NewBatch(s.width)
	for _, at := range slices.Backward(segments) {
		packed = slices.Grow(packed[:0], int(at.length))[:at.length]
		if _, err := s.file.ReadAt(packed, at.offset); err != nil {
			return sorterError(err)
		}
		if err := unpackRows(packed[segmentHeader:], batch, use); err != nil {
			return err
		}
	}
	return nil
}

func unpackRows(packed []byte, batch *record.Batch, use func(record.Rows) error) error {
	const batchBytes = 64 << 10
	for len(packed) > 0 {
		batch.Truncate(0)
		for len(packed) > 0 && batch.Size() < batchBytes || batch.Cells()%batch.Width() != 0 {
			v, rest, ok := record.CutPacked(packed)
			if !ok {
				return sorterError(errors.New("the file is damaged"))
			}
			batch.Append(v)
			packed = rest
		}
		if err := use(batch.Rows(0, batch.Len())); err != nil {
			return err
		}
	}
	return nil
}
