package parquet

import (
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A nestedCursor puts together the values of a nested column, from the levels and values of its leaves.
type nestedCursor struct {
	root *node
	// cursors are in the order of the root's leaves.
	cursors []*cursor
	out     columnar.Builder
}

var errLevels = columnar.Damaged("the parts of a nested value do not fit together")

func (n *nestedCursor) cursorOf(l *leaf) *cursor { return n.cursors[l.chunk-n.root.leaves[0].chunk] }

// Next implements [columnar.Cursor].
func (n *nestedCursor) Next() (record.Value, error) {
	n.out.Begin()
	for _, c := range n.cursors {
		if at, err := c.peek(); err != nil {
			return record.Value{}, err
		} else if at.repetition != 0 {
			return record.Value{}, errLevels
		}
	}
	if err := n.read(n.root); err != nil {
		return record.Value{}, err
	}
	return n.out.End()
}

func (n *nestedCursor) read(value *node) error {
	first := n.cursorOf(value.leaves[0])
	at, err := first.peek()
	switch {
	case err != nil:
		return err
	case value.shape == plainShape:
		return n.out.Add(first.Next())
	case at.definition < value.defined:
		return n.out.Add(record.Value{}, n.skip(value, at))
	case value.shape == structShape:
		return n.out.Object(func() error { return n.readFields(value) })
	case value.shape == mapShape:
		return n.out.Object(func() error { return n.readEntries(value, at) })
	}
	return n.out.List(func() error { return n.readEntries(value, at) })
}

// skip passes the one entry that each leaf has for a value which is NULL or empty.
func (n *nestedCursor) skip(value *node, at levels) error {
	for _, l := range value.leaves {
		c := n.cursorOf(l)
		if own, err := c.peek(); err != nil {
			return err
		} else if own != at {
			return errLevels
		}
		c.peeked = false
	}
	return nil
}

func (n *nestedCursor) readFields(value *node) error {
	for _, field := range value.children {
		n.out.Name(field.name)
		if err := n.read(field); err != nil {
			return err
		}
	}
	return nil
}

// readEntries reads those of a list or a map that is not NULL.
func (n *nestedCursor) readEntries(value *node, at levels) (err error) {
	if at.definition == value.defined {
		return n.skip(value, at)
	}
	first := n.cursorOf(value.leaves[0])
	for {
		if value.shape == mapShape {
			err = n.out.Key(func() error { return n.read(value.children[0]) })
		}
		if err == nil {
			err = n.read(value.children[len(value.children)-1])
		}
		if err != nil || first.ended() {
			return err
		}
		at, err = first.peek()
		if err != nil || at.repetition < value.repetition {
			return err
		}
	}
}
