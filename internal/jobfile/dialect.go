package jobfile

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job"
)

// signs holds what a file shows of each dialect.
type signs struct {
	of   map[config.Dialect][]string
	weak config.Sign
}

func signsOf(root *loosejson.Node) *signs {
	found := &signs{of: map[config.Dialect][]string{}}
	found.gather(root, "")
	return found
}

func (s *signs) add(sign config.Sign) {
	switch {
	case sign.Dialect == "":
	case sign.Weak:
		s.weak = sign
	case !slices.Contains(s.of[sign.Dialect], sign.Text):
		s.of[sign.Dialect] = append(s.of[sign.Dialect], sign.Text)
	}
}

// gather looks at all that is within the value of a key.
func (s *signs) gather(n *loosejson.Node, parent string) {
	for _, child := range n.Children {
		if n.Kind == loosejson.List {
			s.gather(child, parent)
			continue
		}
		if key := declared().telling[parent+"."+child.Key]; key != nil {
			s.add(config.Sign{Dialect: key.Dialect, Text: key.Name})
			if key.Sign != nil {
				s.add(key.Sign(child))
			}
		}
		if parent == "content" && child.Member("name") != nil {
			s.gatherFromPlugin(child)
		}
		s.gather(child, child.Key)
	}
}

func (s *signs) gatherFromPlugin(n *loosejson.Node) {
	name := strings.ToLower(n.Member("name").Text)
	plugin := findPlugin(name)
	if strings.HasSuffix(name, "source") || strings.HasSuffix(name, "sink") {
		s.add(config.Sign{Dialect: config.ChunJun, Text: name})
	} else if plugin != nil {
		s.add(config.Sign{Dialect: plugin.Dialect, Text: name})
	}
	if plugin != nil && plugin.Sign != nil {
		s.add(plugin.Sign(name, n.Member("parameter")))
	}
}

// agreeOn reports whether something speaks for a dialect, and nothing against it. FlinkX and ChunJun count as one.
func (s *signs) agreeOn(dialect config.Dialect, given bool) bool {
	own, other := len(s.of[config.DataX]), len(s.of[config.FlinkX])+len(s.of[config.ChunJun])
	if dialect != config.DataX {
		own, other = other, own
	}
	return (own > 0 || given) && other == 0
}

// chooseDialect obeys an option, then the launcher's flags, then the file.
func chooseDialect(root *loosejson.Node, options job.Options) (_ config.Dialect, evidence string) {
	found := signsOf(root)
	shown := func(dialect config.Dialect) (config.Dialect, string) {
		return dialect, "it uses " + strings.Join(found.of[dialect][:min(len(found.of[dialect]), 3)], ", ")
	}
	switch {
	case options.Dialect != "":
		return options.Dialect, "--dialect was given"
	case options.Launcher == config.FlinkX && len(found.of[config.ChunJun]) > 0: // the two share most flags
		return shown(config.ChunJun)
	case options.Launcher != "":
		return options.Launcher, "the command line has the flags of " + string(options.Launcher)
	case len(found.of[config.ChunJun]) > 0:
		return shown(config.ChunJun)
	case len(found.of[config.DataX]) > len(found.of[config.FlinkX]):
		return shown(config.DataX)
	case len(found.of[config.FlinkX]) > 0:
		return shown(config.FlinkX)
	case found.weak.Dialect != "":
		return found.weak.Dialect, "it uses " + found.weak.Text
	}
	return config.DataX, "that is the default; --dialect chooses another"
}
