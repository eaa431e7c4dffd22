// Package connectortest is the suite that every connector passes. A connector joins it by calling
// [TestDeclarations], [TestSource] and [TestTarget], or [TestDatabase]. The suite finds the
// optional interfaces that it has, and tests each.
package connectortest

import (
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// Quiet is a log for tests.
var Quiet = slog.New(slog.DiscardHandler)

// TestDeclarations checks that a connector's keys are documented, and that its examples make a valid reader and writer.
func TestDeclarations(t *testing.T, c connector.Connector) {
	t.Helper()
	if (c.Locate != nil) != (c.URLs != nil || c.OwnsPath != nil) {
		t.Error("a connector has Locate if, and only if, it has URLs or OwnsPath")
	}
	for _, plugin := range c.Plugins {
		name := plugin.Names[0]
		checkKeys(t, name+"reader", plugin.ReaderKeys)
		checkKeys(t, name+"writer", plugin.WriterKeys)
		if plugin.ParseReader != nil {
			ParseReader(t, plugin, examplesOf(plugin.ReaderKeys)).Info()
		}
		if plugin.ParseWriter != nil {
			ParseWriter(t, plugin, examplesOf(plugin.WriterKeys)).Info()
		}
	}
}

func checkKeys(t *testing.T, parent string, keys config.Keys) {
	t.Helper()
	seen := map[string]bool{}
	for _, key := range keys {
		name := parent + "." + key.Name
		switch {
		case seen[key.Name]:
			t.Errorf("%s is declared twice", name)
		case key.Ignored:
		case !strings.HasSuffix(key.Help, "."):
			t.Errorf("%s needs a Help that is a whole sentence", name)
		case secret.Named(key.Name) && !key.Secret && !strings.HasSuffix(key.Name, "Path"):
			t.Errorf("%s seems to be a secret, and is not declared as one", name)
		}
		seen[key.Name] = true
		checkKeys(t, name, key.Keys)
	}
}

func examplesOf(keys config.Keys) string { return "{" + strings.Join(keys.Examples(), ", ") + "}" }

// ParseReader reads the "parameter" of a plugin's reader, as in a DataX job. It fails the test on a fault or a warning.
func ParseReader(t *testing.T, plugin connector.Plugin, parameter string) connector.Reader {
	t.Helper()
	n := parse(t, plugin.Names[0]+"reader", parameter, plugin.ReaderKeys)
	reader := plugin.ParseReader(n, connector.Settings{Channels: 1})
	wantNoFaults(t, n.File)
	return reader
}

// ParseWriter is [ParseReader] for a writer.
func ParseWriter(t *testing.T, plugin connector.Plugin, parameter string) connector.Writer {
	t.Helper()
	n := parse(t, plugin.Names[0]+"writer", parameter, plugin.WriterKeys)
	writer := plugin.ParseWriter(n, connector.ReaderInfo{})
	wantNoFaults(t, n.File)
	return writer
}

func parse(t *testing.T, name, text string, keys config.Keys) config.Node {
	t.Helper()
	json, err := loosejson.Parse(text)
	check(t, err)
	file := &config.File{Name: name, Dialect: config.DataX, DialectCertain: true, Secrets: new(secret.Scrubber)}
	n := file.Root(json, keys)
	n.Allow()
	return n
}

func wantNoFaults(t *testing.T, file *config.File) {
	t.Helper()
	check(t, file.Err())
	for _, warning := range file.Warnings() {
		t.Error(warning)
	}
}

// An ability is one of the optional interfaces, with its test.
type ability[S any] struct {
	name string
	has  func(part any) bool
	test func(*testing.T, S)
}

func optional[I, S any](test func(*testing.T, S)) ability[S] {
	has := func(part any) bool {
		_, ok := part.(I)
		return ok
	}
	return ability[S]{name: reflect.TypeFor[I]().Name(), has: has, test: test}
}

// testAbilities runs the test of each one that any of the parts has.
func testAbilities[S any](t *testing.T, suite S, abilities []ability[S], parts ...any) {
	t.Helper()
	for _, a := range abilities {
		if slices.ContainsFunc(parts, a.has) {
			t.Run("as "+a.name, func(t *testing.T) { a.test(t, suite) })
		}
	}
}

func as[I any](t *testing.T, part any) I {
	t.Helper()
	typed, ok := part.(I)
	if !ok {
		t.Fatalf("%T is no %s", part, reflect.TypeFor[I]())
	}
	return typed
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
