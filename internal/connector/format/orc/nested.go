package orc

import (
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A node is a value at some depth in a column.
type node struct {
	name string
	// number is the one that its streams go by.
	number uint64
	kind   typeKind
	// Type is that of a plain value.
	Type     record.Type
	children []*node
}

func (n *node) plain() bool { return n.kind < kindList || n.kind > kindUnion }

// values returns the element of a list, or any other node itself.
func (n *node) values() *node {
	if n.kind == kindList {
		return n.children[0]
	}
	return n
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// describe returns the field of a node at the top of the schema.
func (n *node) describe() columnar.Field {
	f := columnar.Field{Column: record.Column{Name: n.name, Type: columnar.JSONType}}
	switch {
	case n.plain():
		f.Type = n.Type
	case n.values().plain():
		f.Type = columnar.ListType(n.values().Type)
	}
	n.walk(func(below *node) {
		if below.plain() && below.Type.Kind == record.Null {
			f.Unreadable = "of a new type"
		}
	})
	return f
}

// A typeTree makes nodes of a footer's types, which has each before its children.
type typeTree struct {
	types []message
	taken uint64
}

var errMalformedTypes = columnar.Damaged("its types are malformed, or nest deeper than the limit of %d", columnar.MaxDepth)

func (t *typeTree) next(depth int) (*node, error) {
	if t.taken == uint64(len(t.types)) || depth > columnar.MaxDepth {
		return nil, errMalformedTypes
	}
	m := t.types[t.taken]
	n := &node{number: t.taken, kind: typeKind(m.get(typeKindField)), Type: valueType(m)}
	t.taken++
	for _, number := range m.numbers(typeChildren) {
		if number != t.taken {
			return nil, errMalformedTypes
		}
		child, err := t.next(depth + 1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	wanted := map[typeKind]int{kindList: 1, kindMap: 2, kindUnion: len(n.children)}[n.kind]
	for name := range m.all(typeNames) {
		if n.kind != kindStruct { // Presto names the parts of a list or a map too
			break
		}
		if wanted < len(n.children) {
			n.children[wanted].name = string(name)
		}
		wanted++
	}
	if wanted != len(n.children) {
		return nil, errMalformedTypes
	}
	return n, nil
}

// A nestedCursor puts together the values of a nested column.
type nestedCursor struct {
	root *node
	// cursors are in the order of the nodes' numbers.
	cursors []*cursor
	out     columnar.Builder
}

func newNestedCursor(root *node, open func(*node) (*cursor, error)) (_ *nestedCursor, err error) {
	n := &nestedCursor{root: root, out: columnar.Builder{Kind: root.describe().Type.Kind}}
	root.walk(func(below *node) {
		var c *cursor
		if err == nil {
			c, err = open(below)
		}
		n.cursors = append(n.cursors, c)
	})
	return n, err
}

// Next implements [columnar.Cursor].
func (n *nestedCursor) Next() (record.Value, error) {
	n.out.Begin()
	if err := n.read(n.root); err != nil {
		return record.Value{}, err
	}
	return n.out.End()
}

func (n *nestedCursor) read(value *node) error {
	switch c := n.cursors[value.number-n.root.number]; {
	case value.plain():
		return n.out.Add(c.Next())
	case c.nextIsNull():
		return n.out.Add(record.Value{}, c.failure())
	case value.kind == kindStruct:
		return n.out.Object(func() error { return n.readFields(value, c) })
	case value.kind == kindUnion:
		return n.out.Object(func() error { return n.readVariant(value, c) })
	case value.kind == kindMap:
		return n.out.Object(func() error { return n.readEntries(value, c) })
	default:
		return n.out.List(func() error { return n.readEntries(value, c) })
	}
}

func (n *nestedCursor) readFields(value *node, c *cursor) error {
	err := c.failure()
	for i := 0; i < len(value.children) && err == nil; i++ {
		n.out.Name(value.children[i].name)
		err = n.read(value.children[i])
	}
	return err
}

// readVariant spells a union as ORC's own tools do.
func (n *nestedCursor) readVariant(value *node, c *cursor) error {
	tag := int(c.bits.byteReader.next())
	if tag >= len(value.children) {
		c.bits.in.fail("a union has no type number %d", tag)
	}
	n.out.Name("tag")
	if err := n.out.Add(record.IntValue(int64(tag)), c.failure()); err != nil {
		return err
	}
	n.out.Name("value")
	return n.read(value.children[tag])
}

// readEntries reads those of a list or a map.
func (n *nestedCursor) readEntries(value *node, c *cursor) error {
	length := uint64(c.length.next())
	err := c.failure()
	for ; length > 0 && err == nil; length-- {
		if value.kind == kindMap {
			err = n.out.Key(func() error { return n.read(value.children[0]) })
		}
		if err == nil {
			err = n.read(value.children[len(value.children)-1])
		}
	}
	return err
}
