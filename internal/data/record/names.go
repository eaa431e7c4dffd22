package record

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// IndexOfName prefers the very spelling to one in another case. It returns -1 if there is neither.
func IndexOfName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// DistinctNames numbers each name that an earlier one equals in any case, so that a second "note" becomes "note_2".
func DistinctNames(names []string) []string {
	taken := map[string]bool{}
	for _, name := range names {
		taken[strings.ToLower(name)] = true
	}
	distinct := slices.Clone(names)
	uses := map[string]int{}
	for i, name := range names {
		lower := strings.ToLower(name)
		uses[lower]++
		if uses[lower] == 1 {
			continue
		}
		for taken[lower+"_"+strconv.Itoa(uses[lower])] {
			uses[lower]++
		}
		distinct[i] = name + "_" + strconv.Itoa(uses[lower])
		taken[strings.ToLower(distinct[i])] = true
	}
	return distinct
}

// FitNames cuts the names that have more than maxBytes. Those that would then be equal end in a hash of the
// whole name. A number would depend on their order, and so could swap two columns of a later file.
func FitNames(names []string, maxBytes int) []string {
	fitted := make([]string, len(names))
	uses := map[string]int{}
	for i, name := range names {
		fitted[i] = cutName(name, maxBytes)
		uses[strings.ToLower(fitted[i])]++
	}
	for i, name := range names {
		if fitted[i] != name && uses[strings.ToLower(fitted[i])] > 1 {
			suffix := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(strings.ToLower(name))))
			fitted[i] = cutName(name, maxBytes-len(suffix)) + suffix
		}
	}
	return fitted
}

func cutName(name string, maxBytes int) string {
	if len(name) <= maxBytes {
		return name
	}
	// MySQL takes no name that ends in a space.
	return strings.TrimRight(strings.ToValidUTF8(name[:maxBytes], ""), " ")
}
