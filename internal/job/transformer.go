package job

import (
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// MaxTransformers is the longest list of transformers, and of control totals.
const MaxTransformers = 256

// A Transformer is a step that each row takes, as the file gives it. Package
// transform knows what the names mean.
type Transformer struct {
	Name Phrase
	// Parameters has those keys of "parameter" that hold one value.
	Parameters map[string]Phrase
	Paras      []string
	// Place is that of "parameter".
	Place Place
}

// AddedColumn is the parameter with which expr adds a column.
const AddedColumn = "add"

const alternatives = "use expr, dx_filter, dx_substr, dx_replace, dx_pad or dx_digest, " +
	"or a row function in Go (docs/transformers.md)"

func transformers(list node) []Transformer {
	var all []Transformer
	for _, n := range atMost(list, MaxTransformers) {
		name, parameter := n.get("name"), n.get("parameter")
		switch sql := n.get("transformSql"); {
		case sql.set():
			sql.fail("transformSql is not supported; move the query into the reader's customSql, or %s", alternatives)
		case name.word() == "dx_groovy", name.word() == "dx_map":
			name.fail("the transformer %q is not supported; %s", name.text(), alternatives)
		case name.set() || parameter.set():
			all = append(all, transformer(name.required().phrase(), parameter))
		}
	}
	return all
}

func transformer(name Phrase, parameter node) Transformer {
	t := Transformer{Name: name, Parameters: map[string]Phrase{}, Place: parameter.place}
	for _, para := range parameter.get("paras").items() {
		t.Paras = append(t.Paras, para.filled())
	}
	for _, member := range parameter.members() {
		key := member.json.Key
		parameter.allow(key)
		if member.is(loosejson.Scalar) {
			t.Parameters[key] = Phrase{member.filled(), member.place}
		} else if key != "paras" && member.set() {
			member.fail("expected one value; a list belongs in paras")
		}
	}
	return t
}

func atMost(list node, most int) []node {
	items := list.items()
	if len(items) > most {
		list.fail("has more than the limit of %d entries", most)
		return nil
	}
	return items
}

// ReaderWidth returns how many columns the reader gives, or 0 if the file does not show it.
func (j *Job) ReaderWidth() int {
	switch reader := j.Reader.(type) {
	case *DatabaseReader:
		return reader.knownWidth()
	case *FileReader:
		return len(reader.Columns)
	case *StreamReader:
		return len(reader.Columns)
	}
	return 0
}

// addedColumns returns how many columns the transformers add to the reader's.
func (j *Job) addedColumns() (n int) {
	for _, t := range j.Transformers {
		if _, adds := t.Parameters[AddedColumn]; adds && t.Name.Text == "expr" {
			n++
		}
	}
	return n
}

// FindColumn returns the index of the column that a job means by a name, in any
// case and quoted or not, or by a number counted from 0.
func FindColumn(names []string, wanted Phrase) (int, error) {
	bare := func(name string) string { return strings.Trim(name, "`\"[]") }
	for _, same := range []func(string) bool{
		func(name string) bool { return name == wanted.Text },
		func(name string) bool { return strings.EqualFold(bare(name), bare(wanted.Text)) },
	} {
		if i := slices.IndexFunc(names, same); i >= 0 && slices.ContainsFunc(names[i+1:], same) {
			return 0, wanted.Place.Errorf("two columns are named %s; give its index instead", wanted.Text)
		} else if i >= 0 {
			return i, nil
		}
	}
	if i, err := strconv.Atoi(wanted.Text); err == nil && i >= 0 && i < len(names) {
		return i, nil
	} else if err == nil {
		return 0, wanted.Place.Errorf("there is no column %d; there are %d, counted from 0", i, len(names))
	}
	return 0, wanted.Place.Errorf("there is no column %s; there are %s (or give an index from 0)",
		wanted.Text, strings.Join(names, ", "))
}
