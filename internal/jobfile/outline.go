package jobfile

import (
	"fmt"
	"strings"
)

const outline = `{
  "job": {
    "setting": {"speed": {"channel": 1}, "errorLimit": {"record": 0}},
    "content": [{
      "reader": %s,
      "writer": %s
    }]
  }
}
`

const pluginOutline = `{
        "name": %q,
        "parameter": {
          %s
        }
      }`

// Outline returns a job file to fill in, as -r and -w print it. It has each key that is declared with an example.
func Outline(reader, writer string) (string, error) {
	from, to := reading.outline(reader), writing.outline(writer)
	if from == "" || to == "" {
		return "", fmt.Errorf("-r and -w take a reader and a writer, as in -r mysqlreader -w txtfilewriter; waybill has %s",
			pluginNames())
	}
	return fmt.Sprintf(outline, from, to), nil
}

// outline returns "" if there is no such plugin at this end.
func (e end) outline(name string) string {
	name = strings.ToLower(name)
	plugin := findPlugin(name)
	if plugin == nil || !strings.HasSuffix(name, e[0]) || !e.isIn(plugin) {
		return ""
	}
	return fmt.Sprintf(pluginOutline, name, strings.Join(e.keysOf(plugin).Examples(), ",\n          "))
}
