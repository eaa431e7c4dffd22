package textfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, sameName) }

// placesOf returns the place in a later file of each of the first file's columns, or nil if they are the same.
func (v *surveyor) placesOf(top []string) ([]int, error) {
	if len(top) != len(v.header) {
		return nil, fmt.Errorf("its columns are not those of %s: it has %d, and that has %d", v.first, len(top), len(v.header))
	}
	if !v.reader.options.Header || sameNames(top, v.header) {
		return nil, nil
	}
	places := make([]int, len(top))
	for i, name := range v.header {
		places[i] = slices.IndexFunc(top, func(other string) bool { return sameName(name, other) })
		if places[i] < 0 {
			return nil, fmt.Errorf("its columns are not those of %s: it has none named %q", v.first, name)
		}
		if slices.Contains(places[:i], places[i]) {
			return nil, fmt.Errorf("its columns are not in the order of %s, and cannot go by name, as two are named %q",
				v.first, name)
		}
	}
	return places, nil
}

// checkHeader refuses to lose a first row that looks like the rows below it.
func (v *surveyor) checkHeader() error {
	reader := &v.reader.options
	if !reader.Header || reader.Survey.HeaderKnown {
		return nil
	}
	for i, name := range v.header {
		if name == "" && i > 0 && v.columns[i].plain.kind != record.Null {
			return fmt.Errorf("the first row has no name for column %d; give --skip-lines if it is a title, "+
				"or --header if it is the header", i+1)
		}
		if looksLikeData(name, v.columns[i]) {
			return fmt.Errorf("the first row has %q, which looks like data; give --no-header if it is, "+
				"--header if it names a column, or --skip-lines if it is a title", name)
		}
	}
	return nil
}

// looksLikeData is false of a name such as 2024Q1 above numbers, as it is not one of them.
func looksLikeData(name string, column *columnSurvey) bool {
	if column.asDate.matters() && rivalsFor([]byte(name)) != nil {
		return true
	}
	if column.plain.kind == record.Text {
		return name != "" && name[0] <= '9' && looksNumeric([]byte(name))
	}
	var alone guess
	alone.observe([]byte(name), 0)
	return alone.kind != record.Text
}

// names returns a distinct name for each field.
func (v *surveyor) names() []string {
	given := make([]string, len(v.header))
	for i, name := range v.header {
		if !v.reader.options.Header {
			name = ""
		}
		given[i] = cmp.Or(name, "column_"+strconv.Itoa(i+1))
	}
	names := record.DistinctNames(given)
	for i := range names {
		if names[i] != given[i] {
			v.reader.log.Warn(fmt.Sprintf("%s has more than one column named %s, so column %d is read as %s",
				v.first, given[i], i+1, names[i]))
		}
	}
	return names
}
