package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// A Dialect is one peer's reading of a job file.
type Dialect string

// The dialects.
const (
	DataX   Dialect = "DataX"
	FlinkX  Dialect = "FlinkX"
	ChunJun Dialect = "ChunJun"
)

// ParseDialect reads a dialect's name in any case.
func ParseDialect(name string) (Dialect, error) {
	for _, dialect := range []Dialect{DataX, FlinkX, ChunJun} {
		if strings.EqualFold(name, string(dialect)) {
			return dialect, nil
		}
	}
	return "", fmt.Errorf("unknown dialect %q; use datax, flinkx or chunjun", name)
}

// dialectKeys are keys that only one peer reads. ChunJun also reads FlinkX's.
var dialectKeys = map[string]Dialect{
	"core":                   DataX,
	"common":                 DataX,
	"speed.byte":             DataX,
	"speed.record":           DataX,
	"connection.querySql":    DataX,
	"parameter.skipHeader":   DataX,
	"parameter.nullFormat":   DataX,
	"parameter.haveKerberos": DataX,

	"setting.restore":             FlinkX,
	"setting.log":                 FlinkX,
	"setting.dirty":               FlinkX,
	"speed.readerChannel":         FlinkX,
	"speed.writerChannel":         FlinkX,
	"parameter.customSql":         FlinkX,
	"parameter.increColumn":       FlinkX,
	"parameter.updateKey":         FlinkX,
	"parameter.isFirstLineHeader": FlinkX,
	"parameter.fullColumnName":    FlinkX,
	"parameter.filterRegex":       FlinkX,
	"parameter.privateKeyPath":    FlinkX,
	"column.isPart":               FlinkX,

	"transformer.transformSql":   ChunJun,
	"content.nameMapping":        ChunJun,
	"parameter.uniqueKey":        ChunJun,
	"parameter.allReplace":       ChunJun,
	"parameter.splitStrategy":    ChunJun,
	"parameter.permitsPerSecond": ChunJun,
	"content.source":             ChunJun,
	"content.sink":               ChunJun,
	"parameter.nextCheckRows":    ChunJun,
	"parameter.ftpFileName":      ChunJun,
}

// signs holds what a file shows of each dialect.
type signs map[Dialect][]string

func (s signs) add(dialect Dialect, sign string) {
	if !slices.Contains(s[dialect], sign) {
		s[dialect] = append(s[dialect], sign)
	}
}

func signsOf(root *loosejson.Node) signs {
	found := signs{}
	found.gather(root, "")
	return found
}

// agreeOn reports whether something speaks for a dialect, and nothing against it. FlinkX and ChunJun count as one.
func (s signs) agreeOn(dialect Dialect, given bool) bool {
	own, other := len(s[DataX]), len(s[FlinkX])+len(s[ChunJun])
	if dialect != DataX {
		own, other = other, own
	}
	return (own > 0 || given) && other == 0
}

func (s signs) gather(n *loosejson.Node, key string) {
	for _, child := range n.Children {
		if n.Kind == loosejson.List {
			s.gather(child, key)
			continue
		}
		if dialect, ok := dialectKeys[strings.TrimPrefix(key+"."+child.Key, ".")]; ok {
			s.add(dialect, child.Key)
		}
		switch {
		case child.Key == "transformer" && child.Kind == loosejson.List:
			s.add(DataX, "a transformer list")
		case child.Key == "sliceRecordCount" && child.Kind == loosejson.List:
			s.add(FlinkX, "a sliceRecordCount list")
		case child.Key == "sliceRecordCount":
			s.add(DataX, "a single sliceRecordCount")
		case key == "content" && child.Member("name") != nil:
			s.gatherFromPlugin(child)
		}
		s.gather(child, child.Key)
	}
}

func (s signs) gatherFromPlugin(plugin *loosejson.Node) {
	name := strings.ToLower(plugin.Member("name").Text)
	system := systemOf(name)
	switch {
	case strings.HasSuffix(name, "source"), strings.HasSuffix(name, "sink"), system == "s3":
		s.add(ChunJun, name)
	case system == "txtfile", system == "rdbms":
		s.add(DataX, name)
	}
	if parameter := plugin.Member("parameter"); name == "hdfswriter" || name == "ftpwriter" {
		if mode := parameter.Member("writeMode"); mode != nil &&
			(strings.EqualFold(mode.Text, string(Truncate)) || strings.EqualFold(mode.Text, string(NonConflict))) {
			s.add(DataX, "writeMode "+mode.Text)
		} else if parameter.Member("fileName") == nil {
			s.add(FlinkX, name+" with no fileName")
		}
	}
	columns := plugin.Member("parameter").Member("column")
	if _, sql := engines[system]; sql && columns != nil &&
		slices.ContainsFunc(columns.Children, func(c *loosejson.Node) bool { return c.Kind == loosejson.Object }) {
		s.add(FlinkX, "columns as objects")
	}
}

// chooseDialect obeys an option, then the launcher's flags, then the file.
func chooseDialect(root *loosejson.Node, options Options) (_ Dialect, evidence string) {
	found := signsOf(root)
	shown := func(dialect Dialect) (Dialect, string) {
		return dialect, "it has " + strings.Join(found[dialect][:min(len(found[dialect]), 3)], ", ")
	}
	switch {
	case options.Dialect != "":
		return options.Dialect, "--dialect was given"
	case options.Launcher == FlinkX && len(found[ChunJun]) > 0: // the two share most flags
		return shown(ChunJun)
	case options.Launcher != "":
		return options.Launcher, "the command line has the flags of " + string(options.Launcher)
	case len(found[ChunJun]) > 0:
		return shown(ChunJun)
	case len(found[DataX]) > len(found[FlinkX]):
		return shown(DataX)
	case len(found[FlinkX]) > 0:
		return shown(FlinkX)
	}
	if namesHDFSColumns(root) { // too weak a sign to set against any other
		return FlinkX, "its hdfsreader names its columns"
	}
	return DataX, "it has no key that belongs to one dialect"
}

func namesHDFSColumns(n *loosejson.Node) bool {
	if name, columns := n.Member("name"), n.Member("parameter").Member("column"); name != nil && columns != nil && strings.EqualFold(name.Text, "hdfsreader") {
		return slices.ContainsFunc(columns.Children, func(c *loosejson.Node) bool { return c.Member("name") != nil })
	}
	return slices.ContainsFunc(n.Children, namesHDFSColumns)
}
