package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
)

// MaxFileBytes is the size of the largest job file, after variables are filled in.
const MaxFileBytes = 4 << 20

var placeholder = regexp.MustCompile(`\$\{([\w.-]+)\}|\$(\w+)`)

// Fill replaces ${name}, and for DataX $name, in one pass, so a value is never
// searched for placeholders. Unset ones stay, and to DataX a blank value is
// unset. It fails if the result passes [MaxFileBytes].
func Fill(text string, variables map[string]string, dataX bool) (_ string, ok bool) {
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

// RefuseBlankFolder fails if a blank variable took a folder out of a path that is to be emptied.
func (n Node) RefuseBlankFolder() {
	filled := func(text string) string {
		text, _ = Fill(text, n.File.Variables, false)
		return text
	}
	var search func(*loosejson.Node)
	search = func(at *loosejson.Node) {
		if at.Kind == loosejson.Scalar && at.Key == n.Name() && at.Line == n.json.Line && filled(at.Text) == n.json.Text {
			folders := strings.Split(at.Text, "/")
			if i := slices.IndexFunc(folders, func(f string) bool {
				return f != "" && strings.TrimSpace(filled(f)) == ""
			}); i >= 0 {
				n.Fail("%s is blank, so overwriting would empty the folder above it", folders[i])
			}
		}
		for _, child := range at.Children {
			search(child)
		}
	}
	if n.json != nil && n.File.Template != nil {
		search(n.File.Template)
	}
}
