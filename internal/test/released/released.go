// Package released holds samples of the JSON that the first release stored, for tests.
//
// That release's own code made them, from values with every field set. They are never made again or edited:
// a release that stores something new adds a sample of its own.
package released

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
)

//go:embed testdata
var samples embed.FS

// Sample returns the content of a file in testdata.
func Sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := samples.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// OpensWhole reads a sample as a T, and fails the test if that loses anything. A T may have more fields.
func OpensWhole[T any](t *testing.T, name string) {
	t.Helper()
	var value T
	if err := json.Unmarshal(Sample(t, name), &value); err != nil {
		t.Errorf("%s does not open: %v", name, err)
		return
	}
	IsWhole(t, name, &value)
}

// IsWhole fails the test unless a value's JSON has all that a sample has.
func IsWhole[T any](t *testing.T, name string, value *T) {
	t.Helper()
	stored, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	for _, loss := range losses("", tree(t, Sample(t, name)), tree(t, stored)) {
		t.Errorf("%s: %s", name, loss)
	}
}

func tree(t *testing.T, data []byte) (root any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		t.Fatal(err)
	}
	return root
}

// losses names each place where one JSON tree lacks what an older one had.
func losses(path string, old, now any) (found []string) {
	switch old := old.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(old)) {
			found = append(found, losses(path+"."+name, old[name], fields[name])...)
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(old) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(old), len(items))}
		}
		for i := range old {
			found = append(found, losses(fmt.Sprintf("%s[%d]", path, i), old[i], items[i])...)
		}
	default:
		if old != now {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, old, now)}
		}
	}
	return found
}
