package config

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
)

// A Node is a value in a job file, or the place where one could be. Its methods are as lenient
// as the peers are, and record faults in the File instead of returning them.
type Node struct {
	File  *File
	Place Place

	json *loosejson.Node // nil if the key is absent
	key  Key
}

// Name returns the key of a member of an object.
func (n Node) Name() string { return n.json.Key }

// Dialect returns the file's.
func (n Node) Dialect() Dialect { return n.File.Dialect }

// WithKeys declares the keys of an object for which they depend on something else, such as a plugin's name.
func (n Node) WithKeys(keys Keys) Node {
	n.key.Keys = keys
	return n
}

// at returns a value within this one.
func (n Node) at(json *loosejson.Node, step string, key Key) Node {
	n.Place.Path = strings.TrimPrefix(n.Place.Path+step, ".")
	if json != nil {
		n.Place.Line = json.Line
	}
	n.json, n.key = json, key
	return n
}

// Fail records a fault here.
func (n Node) Fail(format string, args ...any) { n.FailAt(n.Place, format, args...) }

// FailAt records a fault elsewhere in the file.
func (n Node) FailAt(place Place, format string, args ...any) {
	n.File.addFault(place.Errorf(format, args...))
}

// Warn records a warning here.
func (n Node) Warn(format string, args ...any) {
	n.File.warnings = append(n.File.warnings, n.Place.String()+": "+fmt.Sprintf(format, args...))
}

func (n Node) is(kind loosejson.Kind) bool { return n.json != nil && n.json.Kind == kind }

// IsScalar reports whether the value is text, a number or a boolean.
func (n Node) IsScalar() bool { return n.is(loosejson.Scalar) }

// IsObject reports whether the value is an object.
func (n Node) IsObject() bool { return n.is(loosejson.Object) }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.is(loosejson.List) }

// Present reports whether the key has a value other than null.
func (n Node) Present() bool { return n.json != nil && n.json.Kind != loosejson.Null }

// Set reports whether the key has a value other than null, "", [] or {}.
func (n Node) Set() bool {
	n = n.Single()
	if n.IsScalar() {
		return n.json.Text != ""
	}
	return n.Present() && len(n.json.Children) > 0
}

// Single unwraps a list of one item.
func (n Node) Single() Node {
	if n.IsList() && len(n.json.Children) == 1 {
		return n.at(n.json.Children[0], "[0]", n.key)
	}
	return n
}

// Get returns the first of some declared keys that is present, or else the first of them.
func (n Node) Get(names ...string) Node {
	n = n.Single()
	n.Allow(names...)
	if n.Set() && !n.IsObject() {
		n.Fail("expected an object")
	}
	for _, name := range names {
		if child := n.child(name); child.Present() {
			return child.checked()
		}
	}
	return n.at(nil, "."+names[0], n.child(names[0]).key).checked()
}

func (n Node) child(name string) Node {
	key := n.key.Keys.find(name)
	if key == nil {
		n.Fail("waybill reads the key %s here without declaring it, which is a bug", name)
		key = new(Key)
	}
	return n.at(n.json.Member(name), "."+name, *key)
}

func (n Node) checked() Node {
	if n.key.Required {
		return n.Required()
	}
	return n
}

// Allow accepts some keys of an object, and its ignored ones, without a warning that they have no effect.
func (n Node) Allow(names ...string) {
	n = n.Single()
	if !n.IsObject() {
		return
	}
	asked := n.File.asked[n.json]
	if asked == nil {
		asked = map[string]bool{}
		n.File.asked[n.json] = asked
		n.File.objects = append(n.File.objects, n)
		for _, key := range n.key.Keys {
			if key.Ignored {
				asked[key.Name] = true
			}
		}
	}
	for _, name := range names {
		asked[name] = true
	}
}

// Items returns a list's items. Any other value is a list of itself.
func (n Node) Items() []Node {
	if !n.IsList() {
		if n.Set() {
			return []Node{n}
		}
		return nil
	}
	items := make([]Node, len(n.json.Children))
	for i, child := range n.json.Children {
		items[i] = n.at(child, fmt.Sprintf("[%d]", i), n.key)
	}
	return items
}

// Members returns an object's values, whatever their keys.
func (n Node) Members() []Node {
	var members []Node
	n = n.Single()
	if n.IsObject() {
		for _, child := range n.json.Children {
			members = append(members, n.at(child, "."+child.Key, Key{}))
		}
	}
	return members
}

// Required fails unless the key is set.
func (n Node) Required() Node {
	if !n.Set() {
		n.Fail("is required")
	}
	return n
}

// Refuse fails if the key is set.
func (n Node) Refuse(format string, args ...any) {
	if n.Set() {
		n.Fail(format, args...)
	}
}
