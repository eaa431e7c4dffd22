package jobfile

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/all"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// An end is one of a job's two. Its plugins' names have either of two endings, the usual one first.
type end [2]string

var (
	reading = end{"reader", "source"}
	writing = end{"writer", "sink"}
)

func (e end) opposite() end {
	if e == reading {
		return writing
	}
	return reading
}

func (e end) isIn(p *connector.Plugin) bool {
	return e == reading && p.ParseReader != nil || e == writing && p.ParseWriter != nil
}

func (e end) keysOf(p *connector.Plugin) config.Keys {
	if e == reading {
		return p.ReaderKeys
	}
	return p.WriterKeys
}

var pluginSuffix = regexp.MustCompile(`(reader|source|writer|sink|-x)$`)

// plugins returns those of all the connectors.
func plugins() (plugins []connector.Plugin) {
	for _, c := range all.Connectors {
		plugins = append(plugins, c.Plugins...)
	}
	return plugins
}

// findPlugin takes a name in lower case, with any ending. It returns nil if there is no such plugin.
func findPlugin(name string) *connector.Plugin {
	system := pluginSuffix.ReplaceAllString(name, "")
	for _, plugin := range plugins() {
		if slices.Contains(plugin.Names, system) {
			return &plugin
		}
	}
	return nil
}

func pluginNames() string {
	var names []string
	for _, plugin := range plugins() {
		names = append(names, plugin.Names[0])
	}
	return strings.Join(names, ", ")
}

// pluginAt returns the plugin that a reader or a writer names, or records a fault and returns nil.
func pluginAt(n config.Node, e end) *connector.Plugin {
	if !n.Required().Set() {
		return nil
	}
	name := n.Get("name")
	plugin := findPlugin(name.Word())
	switch {
	case name.Word() == "":
		name.Fail("is required")
	case plugin == nil:
		name.Fail("the plugin %q is not supported; waybill has %s", name.Text(), pluginNames())
	case !e.suits(name.Word()):
		name.Fail("%q is a %s, but is given as the %s", name.Text(), e.opposite()[0], e[0])
	case !e.isIn(plugin):
		name.Fail("the plugin %q is not supported; %s has no %s", name.Text(), plugin.Names[0], e[0])
	default:
		return plugin
	}
	return nil
}

// suits reports whether a plugin's name lacks an ending of the other end's.
func (e end) suits(name string) bool {
	ending := pluginSuffix.FindString(name)
	return ending == "" || ending == "-x" || slices.Contains(e[:], ending)
}

// declarations sums up the keys of the job itself and of every plugin.
type declarations struct {
	// telling has the keys that tell the dialect, each by its parent's name and its own, as in "speed.byte".
	telling map[string]*config.Key
	secret  map[string]bool
}

var declared = sync.OnceValue(func() declarations {
	d := declarations{telling: map[string]*config.Key{}, secret: map[string]bool{}}
	note := func(parent string, key *config.Key) {
		if key.Dialect != "" || key.Sign != nil {
			d.telling[parent+"."+key.Name] = key
		}
		if key.Secret {
			d.secret[key.Name] = true
		}
	}
	rootKeys.Walk("", note)
	for _, plugin := range plugins() {
		plugin.ReaderKeys.Walk("parameter", note)
		plugin.WriterKeys.Walk("parameter", note)
	}
	return d
})
