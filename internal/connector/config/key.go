package config

import (
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
)

// A Key declares one key of a job file. Reading the file, the reference in the manual and the
// outline that -r and -w print all go by these declarations.
type Key struct {
	Name string
	// Help is one or two sentences of Markdown.
	Help string
	// Default is the value of a key that is missing or empty.
	Default string
	// Example, if set, is JSON, and puts the key in the outline of a job.
	Example string
	// Required is set if a job that reads the key must give it.
	Required bool
	// Secret keeps the value out of all that is printed or stored, and lets it be a ${env:NAME} or a ${file:PATH}.
	Secret bool
	// Ignored is set if the key is accepted and has no effect, like tuning that waybill does by itself.
	Ignored bool
	// Dialect, if set, is the only peer that has the key. ChunJun also has FlinkX's.
	Dialect Dialect
	// Sign, if set, tells the dialect by the key's value. It returns the zero Sign if it cannot.
	Sign func(value *loosejson.Node) Sign
	// Keys are those of the value, if that is an object or a list of objects.
	Keys Keys
}

// Keys are the keys of one object.
type Keys []Key

// Ignored declares keys that are accepted and have no effect.
func Ignored(names ...string) Keys {
	keys := make(Keys, len(names))
	for i, name := range names {
		keys[i] = Key{Name: name, Ignored: true}
	}
	return keys
}

// With returns the keys followed by some more.
func (keys Keys) With(more ...Key) Keys { return slices.Concat(keys, more) }

// Walk visits each key and all those within it. parent is the name of the key that holds them.
func (keys Keys) Walk(parent string, visit func(parent string, key *Key)) {
	for i := range keys {
		visit(parent, &keys[i])
		keys[i].Keys.Walk(keys[i].Name, visit)
	}
}

// find returns nil if there is no such key.
func (keys Keys) find(name string) *Key {
	i := slices.IndexFunc(keys, func(key Key) bool { return key.Name == name })
	if i < 0 {
		return nil
	}
	return &keys[i]
}

// Examples returns a member of a JSON object for each key that has an example.
func (keys Keys) Examples() (members []string) {
	for _, key := range keys {
		if key.Example != "" {
			members = append(members, fmt.Sprintf("%q: %s", key.Name, key.Example))
		}
	}
	return members
}
