package connector

import (
	"context"
	"sync"
	"time"
)

// A ChangeKind is what a change does.
type ChangeKind uint8

// The kinds.
const (
	Insert ChangeKind = iota
	Update
	Delete
	// Truncate removes all of a table's rows.
	Truncate
	// Untold says that rows of a table have come or gone, and that the log does not tell which.
	Untold
)

// NoRow stands for an image that a change lacks.
const NoRow = -1

// A Change is one change to one table.
type Change struct {
	Kind ChangeKind
	// Cascades is set if the foreign keys to the table have acted on it.
	Cascades bool
	Table    int
	// Before and After are rows of the table's block. Before may have only the key, and an update that keeps its key may lack it.
	Before, After int
	// Unchanged lists the columns that After has no value for, since they have kept the one that they had.
	Unchanged []int
}

// A LogMark is a place between two transactions.
type LogMark struct {
	Position LogPosition
	// Time, if set, is that of a commit just before or after it, on the server's clock.
	Time time.Time
	// Changes is how many of its batch's changes come before it.
	Changes int
}

// A ChangeBatch is a stretch of a log. It may begin and end within a transaction.
type ChangeBatch struct {
	Changes []Change
	Marks   []LogMark
	// tables has an emitter for the rows of each table that has any.
	tables map[int]*Emitter
	bytes  int
}

// Block returns the rows of a table that has some.
func (b *ChangeBatch) Block(table int) *Block { return b.tables[table].block }

func (b *ChangeBatch) empty() bool { return len(b.Changes)+len(b.Marks) == 0 }

// reset keeps the memory only of the tables that were just in use, as there may be thousands.
func (b *ChangeBatch) reset() {
	for table, rows := range b.tables {
		if rows.block.Cells() == 0 || rows.block.Size() > 2*changeBatchBytes {
			delete(b.tables, table)
		}
		rows.block.Reset()
		rows.settled = 0
	}
	clear(b.Changes)
	b.Changes, b.Marks, b.bytes = b.Changes[:0], b.Marks[:0], 0
}

const (
	// changeBatchBytes is the size at which a batch is full.
	changeBatchBytes = 3 << 20
	// changeBytes is about what a change and a mark take besides their rows.
	changeBytes = 160
)

// A ChangeQueue passes changes from the goroutine that reads a log to the one that applies them. The second takes all
// that has come since it last asked, so batches are small while it keeps up, and grow to their limit when it does not.
type ChangeQueue struct {
	widths []int

	mu             sync.Mutex
	filling, taken *ChangeBatch
	// end, once it is set, is why no more will come.
	end error
	// news and room each hold a signal for the side that may be waiting.
	news, room chan struct{}
}

// NewChangeQueue returns one for tables whose rows have so many values.
func NewChangeQueue(widths []int) *ChangeQueue {
	return &ChangeQueue{
		widths:  widths,
		filling: &ChangeBatch{tables: map[int]*Emitter{}},
		taken:   &ChangeBatch{tables: map[int]*Emitter{}},
		news:    make(chan struct{}, 1),
		room:    make(chan struct{}, 1),
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// A RowImage adds the values of one row, and does not end it.
type RowImage func(*Emitter) error

// Add adds a change with its images, either of which may be nil. It waits while the queue is full.
func (q *ChangeQueue) Add(ctx context.Context, change Change, before, after RowImage) (err error) {
	q.mu.Lock()
	for q.filling.bytes >= changeBatchBytes {
		q.mu.Unlock()
		select {
		case <-q.room:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		q.mu.Lock()
	}
	defer q.mu.Unlock()
	change.Before, err = q.addRow(change.Table, before)
	if err != nil {
		return err
	}
	change.After, err = q.addRow(change.Table, after)
	if err != nil {
		return err
	}
	q.announce()
	q.filling.Changes = append(q.filling.Changes, change)
	q.filling.bytes += changeBytes
	return nil
}

// announce wakes the other side if the batch is about to get its first entry.
func (q *ChangeQueue) announce() {
	if q.filling.empty() {
		signal(q.news)
	}
}

func (q *ChangeQueue) addRow(table int, image RowImage) (row int, _ error) {
	if image == nil {
		return NoRow, nil
	}
	out := q.filling.tables[table]
	if out == nil {
		out = NewEmitter(NewBlock(q.widths[table]), 0, func(block *Block) (*Block, error) { return block, nil })
		q.filling.tables[table] = out
	}
	row, size := out.block.Len(), out.block.Size()
	if err := image(out); err != nil {
		return NoRow, err
	}
	q.filling.bytes += out.block.Size() - size
	return row, out.EndRow()
}

// Mark says that the changes so far are whole transactions, and that no other comes before a position.
func (q *ChangeQueue) Mark(position LogPosition, at time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.announce()
	b := q.filling
	mark := LogMark{Position: position, Time: at, Changes: len(b.Changes)}
	last := len(b.Marks) - 1
	if last < 0 || b.Marks[last].Changes < mark.Changes {
		b.Marks = append(b.Marks, mark)
		return
	}
	if at.IsZero() {
		mark.Time = b.Marks[last].Time
	}
	b.Marks[last] = mark
}

// Close says why no more will come.
func (q *ChangeQueue) Close(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.end = cause
	signal(q.news)
}

// Take returns what has come, which is valid until the next call. It returns nil if nothing comes within a time.
// Once the queue is closed and empty, it fails with the cause.
func (q *ChangeQueue) Take(ctx context.Context, patience time.Duration) (*ChangeBatch, error) {
	q.taken.reset()
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		if batch, err := q.tryTake(); batch != nil || err != nil {
			return batch, err
		}
		select {
		case <-q.news:
		case <-timer.C:
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (q *ChangeQueue) tryTake() (*ChangeBatch, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.filling.empty() {
		return nil, q.end
	}
	q.filling, q.taken = q.taken, q.filling
	signal(q.room)
	return q.taken, nil
}
