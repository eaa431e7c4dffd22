package record

// cellBytes is what a value takes in a batch besides its bytes in the arena.
const cellBytes = 9

// A Batch holds rows in three flat slices, so a reused one allocates nothing
// and gives the garbage collector no pointers to follow.
type Batch struct {
	width int
	kinds []Kind
	words []uint64 // N, or the arena offset and length of B
	arena []byte
}

// NewBatch returns an empty batch for rows of width values.
func NewBatch(width int) *Batch { return &Batch{width: width} }

// Width returns the number of values in a row.
func (b *Batch) Width() int { return b.width }

// Len returns the number of whole rows.
func (b *Batch) Len() int { return len(b.kinds) / b.width }

// Size returns the bytes of memory that the rows take.
func (b *Batch) Size() int { return len(b.kinds)*cellBytes + len(b.arena) }

// Append copies v to the next place: along the row, then to the next row.
func (b *Batch) Append(v Value) {
	if v.Kind.inArena() {
		b.AppendBytes(v.Kind, v.B)
	} else {
		b.AppendNumber(v.Kind, v.N)
	}
}

// AppendNumber is Append for a kind that a [Value] holds in N, or NULL.
func (b *Batch) AppendNumber(kind Kind, n int64) {
	b.kinds = append(b.kinds, kind)
	b.words = append(b.words, uint64(n))
}

// AppendBytes is Append for a kind that a [Value] holds in B.
func (b *Batch) AppendBytes(kind Kind, data []byte) {
	b.kinds = append(b.kinds, kind)
	b.words = append(b.words, extent(len(b.arena), len(data)))
	b.arena = append(b.arena, data...)
}

// AppendRows copies rows of the same width.
func (b *Batch) AppendRows(rows Rows) {
	from := rows.batch
	if rows.Len() < from.Len() {
		for i := rows.lo * from.width; i < rows.hi*from.width; i++ {
			if kind := from.kinds[i]; kind.inArena() {
				b.AppendBytes(kind, from.bytes(i))
			} else {
				b.AppendNumber(kind, int64(from.words[i]))
			}
		}
		return
	}
	first, shift := len(b.words), extent(len(b.arena), 0)
	b.kinds = append(b.kinds, from.kinds...)
	b.words = append(b.words, from.words...)
	b.arena = append(b.arena, from.arena...)
	words := b.words[first:]
	for i := 0; i < len(from.kinds) && shift > 0; i++ {
		if from.kinds[i].inArena() {
			words[i] += shift
		}
	}
}

// Cells returns the number of values, with those of a row that is not yet whole.
func (b *Batch) Cells() int { return len(b.kinds) }

func extent(offset, length int) uint64 { return uint64(offset)<<32 | uint64(length) }

func within(arena []byte, extent uint64) []byte {
	start := extent >> 32
	end := start + extent&(1<<32-1)
	return arena[start:end:end]
}

func (b *Batch) bytes(cell int) []byte { return within(b.arena, b.words[cell]) }

// Value returns one value. It is valid until the batch is truncated.
func (b *Batch) Value(row, column int) Value { return b.value(row*b.width + column) }

func (b *Batch) value(cell int) Value {
	kind, word := b.kinds[cell], b.words[cell]
	if !kind.inArena() {
		return Value{Kind: kind, N: int64(word)}
	}
	return Value{Kind: kind, B: within(b.arena, word)}
}

// Truncate drops everything after the first n rows and keeps the memory. Unless n
// is 0, the values dropped must have been appended one by one.
func (b *Batch) Truncate(n int) {
	if n == 0 {
		b.kinds, b.words, b.arena = b.kinds[:0], b.words[:0], b.arena[:0]
		return
	}
	cells := n * b.width
	for i := cells; i < len(b.kinds); i++ {
		if b.kinds[i].inArena() {
			b.arena = b.arena[:b.words[i]>>32]
			break
		}
	}
	b.kinds, b.words = b.kinds[:cells], b.words[:cells]
}

// Rows returns a view of the rows from lo up to hi.
func (b *Batch) Rows(lo, hi int) Rows { return Rows{b, lo, hi} }

// Rows is a view of consecutive rows of a batch.
type Rows struct {
	batch  *Batch
	lo, hi int
}

// Len returns the number of rows.
func (r Rows) Len() int { return r.hi - r.lo }

// Width returns the number of values in a row.
func (r Rows) Width() int { return r.batch.width }

// Value returns one value, counting rows from the start of the view.
func (r Rows) Value(row, column int) Value { return r.batch.Value(r.lo+row, column) }

// Row returns a view of one row.
func (r Rows) Row(row int) Row {
	b := r.batch
	lo := (r.lo + row) * b.width
	return Row{b.kinds[lo : lo+b.width], b.words[lo : lo+b.width], b.arena}
}

// Slice returns a view of the rows from lo up to hi of this one.
func (r Rows) Slice(lo, hi int) Rows { return Rows{r.batch, r.lo + lo, r.lo + hi} }

// Pick returns copies of some of a row's values.
func (r Rows) Pick(row int, columns []int) []Value {
	values := make([]Value, len(columns))
	for i, column := range columns {
		values[i] = r.Value(row, column).Clone()
	}
	return values
}

// DataBytes returns the size of the values alone: the length of each that has
// one, and eight bytes for any other but NULL.
func (r Rows) DataBytes() int64 {
	var size int64
	b := r.batch
	for i := r.lo * b.width; i < r.hi*b.width; i++ {
		if kind := b.kinds[i]; kind.inArena() {
			size += int64(uint32(b.words[i]))
		} else if kind != Null {
			size += 8
		}
	}
	return size
}

// A Row gives the fields of its values apart. Loops that every row passes through use it,
// as a [Value] is too large for the compiler to keep in registers, and costs thrice as much.
type Row struct {
	kinds []Kind
	words []uint64
	arena []byte
}

// Kind returns a value's kind, which says whether N or B holds it.
func (r *Row) Kind(column int) Kind { return r.kinds[column] }

// N returns what [Value.N] would have.
func (r *Row) N(column int) int64 { return int64(r.words[column]) }

// B returns what [Value.B] would have.
func (r *Row) B(column int) []byte { return within(r.arena, r.words[column]) }
