package parquet

import (
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/data/record"
)

type shape uint8

const (
	plainShape shape = iota
	structShape
	listShape
	mapShape
)

// A node is a value at some depth in a column.
type node struct {
	name  string
	shape shape
	// children are a struct's fields, a list's element, or a map's key and value.
	children []*node
	// leaves are the plain values below it.
	leaves []*leaf
	// defined is the least definition level at which it is not NULL.
	defined int
	// repetition is the level at which a list or a map goes on.
	repetition int
}

// An element is one of the schema's, with its children.
type element struct {
	*meta.SchemaElement
	children []element
}

var errMalformedSchema = columnar.Damaged("its schema is malformed, or nests deeper than the limit of %d", columnar.MaxDepth)

// cutElement takes a tree from a list that has each element before its children.
func cutElement(schema []meta.SchemaElement, depth int) (e element, rest []meta.SchemaElement, err error) {
	if len(schema) == 0 || depth > 2*columnar.MaxDepth { // a list takes two levels
		return e, nil, errMalformedSchema
	}
	e.SchemaElement, rest = &schema[0], schema[1:]
	for range e.NumChildren.V {
		var child element
		child, rest, err = cutElement(rest, depth+1)
		if err != nil {
			return e, nil, err
		}
		e.children = append(e.children, child)
	}
	return e, rest, nil
}

func (e element) repeated() bool { return e.RepetitionType.V == meta.Repeated }

func (e element) shape() shape {
	_, isList := e.LogicalType.Value.(*meta.ListType)
	_, isMap := e.LogicalType.Value.(*meta.MapType)
	old := e.ConvertedType
	switch {
	case len(e.children) == 0:
		return plainShape
	case len(e.children) > 1 || !e.children[0].repeated():
	case isList, old.Valid && old.V == deprecated.List:
		return listShape
	case isMap, old.Valid && (old.V == deprecated.Map || old.V == deprecated.MapKeyValue):
		return mapShape
	}
	return structShape
}

// levels are the greatest that a value at some place in the schema can have.
type levels struct{ definition, repetition int }

func (l levels) repeated() levels { return levels{l.definition + 1, l.repetition + 1} }

// A schemaReader makes nodes of elements, and numbers their chunks.
type schemaReader struct{ chunks int }

// field returns the node of a column, or of a field of a struct. One that repeats is a list.
func (r *schemaReader) field(e element, at levels) *node {
	switch {
	case e.repeated():
		return branch(e.Name, listShape, at, r.value(e, at.repeated()))
	case e.RepetitionType.V == meta.Optional:
		at.definition++
	}
	return r.value(e, at)
}

// value returns the node of an element whose own repetition is counted in the levels.
func (r *schemaReader) value(e element, at levels) *node {
	switch shape := e.shape(); shape {
	case plainShape:
		l := leafOf(e.SchemaElement)
		l.levels, l.chunk = at, r.chunks
		r.chunks++
		return &node{name: e.Name, leaves: []*leaf{l}, defined: at.definition}
	case structShape:
		return branch(e.Name, shape, at, r.fields(e.children, at)...)
	default:
		return r.collection(e, shape, at)
	}
}

func (r *schemaReader) fields(elements []element, at levels) (nodes []*node) {
	for _, e := range elements {
		nodes = append(nodes, r.field(e, at))
	}
	return nodes
}

// collection follows the format's rules for the lists and maps of older writers.
func (r *schemaReader) collection(e element, shape shape, at levels) *node {
	entry := e.children[0]
	switch wrapsOne := len(entry.children) == 1; {
	case shape == mapShape && len(entry.children) == 2:
		return branch(e.Name, mapShape, at, r.fields(entry.children, at.repeated())...)
	case wrapsOne && !entry.children[0].repeated() && entry.Name != "array" && !strings.HasSuffix(entry.Name, "_tuple"):
		return branch(e.Name, listShape, at, r.field(entry.children[0], at.repeated()))
	}
	return branch(e.Name, listShape, at, r.value(entry, at.repeated()))
}

func branch(name string, shape shape, at levels, children ...*node) *node {
	n := &node{name: name, shape: shape, children: children, defined: at.definition, repetition: at.repetition + 1}
	for _, child := range children {
		n.leaves = append(n.leaves, child.leaves...)
	}
	return n
}

// describe returns the field of a node at the top of the schema.
func (n *node) describe() columnar.Field {
	f := columnar.Field{Column: record.Column{Name: n.name, Type: columnar.JSONType}}
	switch first := n.leaves[0]; {
	case n.shape == plainShape:
		f.Type = first.Type
	case n.shape == listShape && n.children[0].shape == plainShape && first.Type.Kind != record.JSON:
		f.Type = columnar.ListType(first.Type)
	}
	for _, l := range n.leaves {
		if l.unreadable != "" {
			f.Unreadable = l.unreadable
		}
	}
	return f
}
