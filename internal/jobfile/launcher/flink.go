package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
)

// clusterFlags configure Java, Flink or Hadoop. The value is true if only ChunJun has one.
var clusterFlags = map[string]bool{
	"monitor": false, "pluginRoot": false, "remotePluginPath": false, "pluginLoadMode": false, "flinkconf": false,
	"yarnconf": false, "flinkLibJar": false, "queue": false, "parallelism": false, "priority": false,
	"krb5conf": false, "keytab": false, "principal": false,
	"chunjunDistDir": true, "remoteChunJunDistDir": true, "flinkConfDir": true, "flinkLibDir": true,
	"hadoopConfDir": true, "addjar": true, "addShipfile": true, "runMode": true,
}

var flinkFlags = []string{"job", "jobid", "jobName", "jobType", "mode", "p", "pj", "confProp", "s"}

func (l *Line) readFlink(arguments []argument) error {
	l.Dialect = config.FlinkX
	var first error
	for _, a := range arguments {
		first = cmp.Or(first, l.readFlinkFlag(a))
		if a.name != "p" && a.name != "pj" {
			l.Parameters.Put(a.name, a.value)
		}
		if clusterFlags[a.name] || slices.Contains([]string{"jobType", "jobName", "pj"}, a.name) ||
			a.name == "mode" && strings.Contains(a.value, "-") || a.name == "p" && isJSONForm(a.value) {
			l.Dialect = config.ChunJun
		}
	}
	if l.Dialect == config.ChunJun {
		for name, value := range l.Variables {
			l.Variables[name] = strings.TrimSpace(value)
		}
	}
	return first
}

func (l *Line) readFlinkFlag(a argument) error {
	switch _, cluster := clusterFlags[a.name]; {
	case a.name == "":
		return errors.New("an argument follows no flag; a value with spaces needs quotes")
	case !cluster && !slices.Contains(flinkFlags, a.name) && !slices.Contains(sharedParameters, a.name):
		if a.long {
			return fmt.Errorf("unknown flag --%s; see `waybill run --help`", a.name)
		}
		l.Notes = append(l.Notes, fmt.Sprintf("-%s is not a flag that waybill knows; it is only kept as a job parameter", a.name))
	case a.value == "":
	case a.name == "job":
		l.Job = a.value
	case a.name == "jobid", a.name == "jobName":
		l.JobName = a.value
	case a.name == "p", a.name == "pj":
		return ParseVariables(a.value, true, l.Variables)
	case a.name == "confProp":
		return l.readConfProp(a.value)
	case a.name == "s":
		return errors.New("-s: resuming from a Flink savepoint is not supported")
	case a.name == "jobType":
		if !strings.EqualFold(a.value, "sync") {
			return fmt.Errorf("-jobType %s is not supported; waybill runs sync jobs", a.value)
		}
	case a.name == "mode":
		if !strings.EqualFold(a.value, "local") {
			l.ignored = append(l.ignored, "-mode "+a.value)
		}
	case cluster:
		l.ignored = append(l.ignored, "-"+a.name)
	}
	return nil
}

func (l *Line) readConfProp(text string) error {
	properties := map[string]string{}
	if err := parseJSON(text, properties); err != nil {
		return fmt.Errorf("-confProp: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		setting, dirty := strings.CutPrefix(key, "chunjun.dirty-data.")
		if dirty {
			l.Dialect = config.ChunJun
		}
		switch value := properties[key]; {
		case dirty && setting == "max-rows":
			rows, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			if err != nil {
				return fmt.Errorf("-confProp: %s must be a whole number", key)
			}
			l.MaxRows = &rows
		case dirty && setting == "output-type" &&
			!slices.Contains([]string{"", "default", "log", "print"}, strings.ToLower(value)):
			return fmt.Errorf("-confProp: %s %s is not supported; dirty rows are kept in the ledger", key, value)
		default:
			l.ignored = append(l.ignored, "-confProp "+key)
		}
	}
	return nil
}
