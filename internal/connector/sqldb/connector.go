package sqldb

import (
	"slices"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// Connector returns a connector with a plugin for each dialect, and the plugin rdbms, whose URLs choose among them.
func Connector(all Dialects) connector.Connector {
	c := connector.Connector{OwnsPath: func(path string) bool { return all.ownerOf(path) != nil }, Locate: all.locate}
	for _, dialect := range all {
		system := dialect.System()
		c.Plugins = append(c.Plugins, plugin{dialects: all, system: system}.declare())
		for _, scheme := range system.Schemes {
			if system.InFile() {
				c.URLs = append(c.URLs, scheme+":", "jdbc:"+scheme+":")
			} else {
				c.URLs = append(c.URLs, scheme+"://", "jdbc:"+scheme+":")
			}
		}
	}
	anySystem := System{Plugins: []string{"rdbms"}, ExampleURL: all[0].System().ExampleURL}
	rdbms := plugin{dialects: all, system: anySystem}.declare()
	rdbms.Dialect = config.DataX
	c.Plugins = append(c.Plugins, rdbms)
	return c
}

// A plugin reads the keys of one system's reader and writer. That of rdbms has no name.
type plugin struct {
	dialects Dialects
	system   System
}

func (p plugin) declare() connector.Plugin {
	return connector.Plugin{
		Names:       p.system.Plugins,
		ReaderKeys:  readerKeys(p.system.ExampleURL),
		WriterKeys:  writerKeys(p.system.ExampleURL),
		ParseReader: p.parseReader,
		ParseWriter: p.parseWriter,
		Sign:        signOf,
	}
}

func signOf(_ string, parameter *loosejson.Node) config.Sign {
	columns := parameter.Member("column")
	isObject := func(column *loosejson.Node) bool { return column.Kind == loosejson.Object }
	if columns != nil && slices.ContainsFunc(columns.Children, isObject) {
		return config.Sign{Dialect: config.FlinkX, Text: "columns as objects"}
	}
	return config.Sign{}
}
