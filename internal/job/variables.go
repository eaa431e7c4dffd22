package job

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

var placeholder = regexp.MustCompile(`\$\{([\w.-]+)\}|\$(\w+)`)

// fill replaces ${name}, and for DataX $name, in one pass, so a value is never
// searched for placeholders. Unset ones stay, and to DataX a blank value is
// unset. It fails if the result passes [MaxFileBytes].
func fill(text string, variables map[string]string, dataX bool) (_ string, ok bool) {
	size := len(text)
	text = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		value, set := variables[strings.Trim(match, "${}")]
		if !set || dataX && strings.TrimSpace(value) == "" || !dataX && match[1] != '{' || size > MaxFileBytes {
			return match
		}
		size += len(value) - len(match)
		return value
	})
	return text, size <= MaxFileBytes
}

// withBlanksLeft returns nil if no variable is blank.
func withBlanksLeft(name, text string, variables map[string]string) *loosejson.Node {
	others := maps.Clone(variables)
	maps.DeleteFunc(others, func(_, value string) bool { return strings.TrimSpace(value) == "" })
	if len(others) == len(variables) {
		return nil
	}
	root, _ := parseFilled(name, text, others, false) // a job that parses only with its blanks is not looked into
	return root
}

// refuseBlankFolder fails if a blank variable took a folder out of a path that is to be emptied.
func (n node) refuseBlankFolder() {
	filled := func(text string) string {
		text, _ = fill(text, n.p.options.Variables, false)
		return text
	}
	var search func(*loosejson.Node)
	search = func(at *loosejson.Node) {
		if at.Kind == loosejson.Scalar && at.Key == n.json.Key && at.Line == n.json.Line && filled(at.Text) == n.json.Text {
			folders := strings.Split(at.Text, "/")
			if i := slices.IndexFunc(folders, func(f string) bool {
				return f != "" && strings.TrimSpace(filled(f)) == ""
			}); i >= 0 {
				n.fail("%s is blank, so overwriting would empty the folder above it", folders[i])
			}
		}
		for _, child := range at.Children {
			search(child)
		}
	}
	if n.json != nil && n.p.template != nil {
		search(n.p.template)
	}
}
