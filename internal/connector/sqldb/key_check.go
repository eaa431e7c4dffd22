package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A keyCheck finds, in one query, the rows whose keys are taken. A server would refuse them one
// write at a time. Only exactly equal keys count: the server is left to judge by its collations.
type keyCheck struct {
	table string
	keys  []checkedKey
	// crowded is set while keys are found to be taken, so that the next rows are checked first.
	// broken is set if the table cannot be searched.
	crowded, broken atomic.Bool
}

type checkedKey struct {
	places  []int
	columns []record.Column
	quoted  []string
}

// newKeyCheck returns nil unless a row with a key that is taken is certain to be turned away.
func (t *target) newKeyCheck() *keyCheck {
	if t.plan.Mode != Insert && t.plan.Mode != InsertIgnore || !t.table.Untriggered || t.table.Indirect {
		return nil
	}
	s := &keyCheck{table: t.name.Text}
	keys, _ := t.uniqueKeys()
	for _, places := range keys {
		key := checkedKey{places: places}
		for _, place := range places {
			key.columns = append(key.columns, t.columns[place])
			key.quoted = append(key.quoted, t.db.dialect.QuoteName(t.columns[place].Name))
		}
		if !slices.ContainsFunc(key.columns, func(column record.Column) bool { return !column.Type.Matchable() }) {
			s.keys = append(s.keys, key)
		}
	}
	if s.keys == nil {
		return nil
	}
	return s
}

// loadChecked loads rows in bulk, leaving out any that are found to be duplicates.
func (c *tx) loadChecked(ctx context.Context, rows record.Rows) (connector.WriteResult, error) {
	if c.keyCheck == nil || c.keyCheck.broken.Load() {
		return c.guarded(ctx, rows, c.load)
	}
	var refused error
	if !c.keyCheck.crowded.Load() {
		outcome, err := c.guarded(ctx, rows, c.load)
		refusal, ok := errors.AsType[*connector.RowError](err)
		refused = err
		if !errors.Is(err, ErrOneByOne) && (!ok || refusal.Cause != record.CauseDuplicate) {
			return outcome, err
		}
	}
	duplicates, err := c.findDuplicates(ctx, rows)
	c.keyCheck.crowded.Store(len(duplicates) > 0)
	switch {
	case err != nil:
		return connector.WriteResult{}, err
	case len(duplicates) > 0:
		return c.guarded(ctx, rows, func(ctx context.Context, rows record.Rows) (connector.WriteResult, error) {
			return c.loadAllBut(ctx, rows, duplicates)
		})
	case refused != nil:
		return connector.WriteResult{}, refused
	}
	return c.guarded(ctx, rows, c.load)
}

// A duplicate is a row, and the key by which it is one.
type duplicate struct {
	row int
	key *checkedKey
}

// findDuplicates includes a row that repeats an earlier one's key, as a write takes all or none.
func (c *tx) findDuplicates(ctx context.Context, rows record.Rows) (duplicates []duplicate, _ error) {
	if err := c.save(ctx); err != nil {
		return nil, err
	}
	keys := c.keyCheck.keys
	hashes, taken := make([][]record.Hash, len(keys)), make([]map[record.Hash]bool, len(keys))
	for i := range keys {
		var err error
		hashes[i], taken[i], err = c.lookUp(ctx, &keys[i], rows)
		if err != nil && (ctx.Err() != nil || c.db.dialect.Transient(err)) {
			return nil, err
		} else if err != nil { // the account may only insert, say
			c.keyCheck.broken.Store(true)
			return nil, c.undo(ctx)
		}
	}
	for row := range rows.Len() {
		first := 0
		for first < len(keys) && !taken[first][hashes[first][row]] {
			first++
		}
		if first < len(keys) {
			duplicates = append(duplicates, duplicate{row, &keys[first]})
			continue
		}
		for i := range keys {
			taken[i][hashes[i][row]] = hashes[i][row] != hasNull
		}
	}
	return duplicates, nil
}

// hasNull stands for the hash of a key with a NULL in it, which is never taken.
var hasNull record.Hash

// lookUp returns the hash of each row's key, and those of them that the table has.
func (c *tx) lookUp(
	ctx context.Context, key *checkedKey, rows record.Rows,
) (hashes []record.Hash, taken map[record.Hash]bool, _ error) {
	hasher, wanted := record.NewHasher(key.columns, nil), record.NewBatch(len(key.places))
	for row := range rows.Len() {
		if values := rows.Row(row); slices.ContainsFunc(key.places, func(place int) bool {
			return values.Kind(place) == record.Null
		}) {
			hashes = append(hashes, hasNull)
			continue
		}
		for _, place := range key.places {
			wanted.Append(rows.Value(row, place))
		}
		hashes = hasher.AppendHashes(hashes, wanted.Rows(wanted.Len()-1, wanted.Len()))
	}
	taken = make(map[record.Hash]bool, len(hashes))
	out := connector.NewEmitter(connector.NewBlock(len(key.places)), 0, func(block *connector.Block) (*connector.Block, error) {
		for _, hash := range hasher.AppendHashes(nil, block.Rows(0, block.Len())) {
			taken[hash] = len(block.Flaws) == 0
		}
		block.Reset()
		return block, nil
	})
	for _, condition := range searching(c.db.dialect, key.quoted, wanted.Rows(0, wanted.Len())) {
		if err := c.conn.Read(ctx,
			"SELECT "+strings.Join(key.quoted, ", ")+" FROM "+c.plan.Table.Name+" WHERE "+
				condition, key.columns, out); err != nil {
			return nil, nil, err
		}
	}
	return hashes, taken, out.Flush()
}

// A selection is some of a write's rows, copied together.
type selection struct {
	*record.Batch
	origins []int
}

func (s *selection) add(rows record.Rows, row int) {
	s.AppendRows(rows.Slice(row, row+1))
	s.origins = append(s.origins, row)
}

func (c *tx) loadSelection(ctx context.Context, s *selection) (written int64, err error) {
	if s.Len() == 0 {
		return 0, nil
	}
	written, err = c.loader.Load(ctx, s.Rows(0, s.Len()))
	if refusal, ok := errors.AsType[*connector.RowError](err); ok && refusal.Row >= 0 && refusal.Row < s.Len() {
		refusal.Row = s.origins[refusal.Row]
	}
	return written, err
}

func (c *tx) loadAllBut(
	ctx context.Context, rows record.Rows, duplicates []duplicate,
) (outcome connector.WriteResult, err error) {
	fresh := &selection{Batch: record.NewBatch(rows.Width())}
	ignored := &selection{Batch: record.NewBatch(rows.Width())}
	for row := range rows.Len() {
		switch {
		case len(duplicates) == 0 || duplicates[0].row != row:
			fresh.add(rows, row)
			continue
		case c.plan.Mode == InsertIgnore:
			ignored.add(rows, row)
		default:
			outcome.Refused = append(outcome.Refused, c.keyCheck.refusal(rows, duplicates[0]))
		}
		duplicates = duplicates[1:]
	}
	outcome.Written, err = c.loadSelection(ctx, fresh)
	if err != nil || c.plan.Mode != InsertIgnore {
		return outcome, err
	}
	// Such rows are not kept, so the server must agree, and find nothing else wrong with them.
	written, err := c.loadSelection(ctx, ignored)
	outcome.Skipped = ignored.origins
	if err == nil && (written > 0 || outcome.Written < int64(fresh.Len())) {
		err = ErrOneByOne
	}
	return outcome, err
}

func (s *keyCheck) refusal(rows record.Rows, d duplicate) connector.RowError {
	values := make([]string, len(d.key.places))
	for i, place := range d.key.places {
		values[i] = d.key.columns[i].Name + " " + record.Excerpt(rows.Value(d.row, place))
	}
	return connector.RowError{
		Row:   d.row,
		Cause: record.CauseDuplicate,
		Err:   fmt.Errorf("duplicate key: %s already has %s", s.table, strings.Join(values, ", ")),
	}
}
