package job

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// A parser collects every fault of a file, so one pass of edits can mend it.
type parser struct {
	dialect Dialect
	// dialectGiven is set if the command line chose it, and dialectCertain also if all of the file agrees on DataX or not.
	dialectGiven, dialectCertain bool
	options                      Options
	// template is the job with its blank variables left in, if it has some.
	template *loosejson.Node
	secrets  *secret.Scrubber
	faults   []error
	warnings []string
	// asked holds the keys looked up in each object. Any other key is unknown.
	asked   map[*loosejson.Node]map[string]bool
	objects []node
}

func (p *parser) err() error {
	const most = 10
	return errors.Join(p.faults[:min(len(p.faults), most)]...)
}

// warnOfUnknownKeys names each key that nothing asked its object for.
func (p *parser) warnOfUnknownKeys() {
	for _, object := range p.objects {
		asked := p.asked[object.json]
		for _, member := range object.json.Children {
			if asked[member.Key] {
				continue
			}
			hint := ""
			for key := range asked {
				if strings.EqualFold(key, member.Key) {
					hint = fmt.Sprintf("; did you mean %q?", key)
				}
			}
			object.at(member, "."+member.Key).warn("unknown key, which has no effect%s", hint)
		}
	}
}

// A node is a value in the file, or the place where one could be. Its methods
// apply the peers' leniency and record faults instead of returning them.
type node struct {
	p     *parser
	json  *loosejson.Node // nil if the key is absent
	place Place
}

func (n node) at(json *loosejson.Node, step string) node {
	place := n.place
	place.Path = strings.TrimPrefix(place.Path+step, ".")
	if json != nil {
		place.Line = json.Line
	}
	return node{n.p, json, place}
}

func (n node) fail(format string, args ...any) {
	n.p.faults = append(n.p.faults, n.place.Errorf(format, args...))
}

func (n node) warn(format string, args ...any) {
	n.p.warnings = append(n.p.warnings, n.place.String()+": "+fmt.Sprintf(format, args...))
}

func (n node) is(kind loosejson.Kind) bool { return n.json != nil && n.json.Kind == kind }

func (n node) isScalar() bool { return n.is(loosejson.Scalar) }

// present reports whether the key has a value other than null.
func (n node) present() bool { return n.json != nil && n.json.Kind != loosejson.Null }

// set reports whether the key has a value other than null, "", [] or {}.
func (n node) set() bool {
	n = n.single()
	if n.is(loosejson.Scalar) {
		return n.json.Text != ""
	}
	return n.present() && len(n.json.Children) > 0
}

// single unwraps a list of one item.
func (n node) single() node {
	if n.is(loosejson.List) && len(n.json.Children) == 1 {
		return n.at(n.json.Children[0], "[0]")
	}
	return n
}

// get returns the first of the keys that is present, or else the first key.
func (n node) get(keys ...string) node {
	n = n.single()
	if n.is(loosejson.Object) {
		n.allow(keys...)
	} else if n.set() && n.p.asked[n.json] == nil {
		n.p.asked[n.json] = map[string]bool{} // so that it fails once
		n.fail("expected an object")
	}
	for _, key := range keys {
		if child := n.at(n.json.Member(key), "."+key); child.present() {
			return child
		}
	}
	return n.at(nil, "."+keys[0])
}

// allow marks keys as known: tuning that waybill does by itself, for example.
func (n node) allow(keys ...string) {
	n = n.single()
	if !n.is(loosejson.Object) {
		return
	}
	if n.p.asked[n.json] == nil {
		n.p.asked[n.json] = map[string]bool{}
		n.p.objects = append(n.p.objects, n)
	}
	for _, key := range keys {
		n.p.asked[n.json][key] = true
	}
}

// items returns a list's items. Any other value is a list of itself.
func (n node) items() []node {
	if !n.is(loosejson.List) {
		if n.set() {
			return []node{n}
		}
		return nil
	}
	items := make([]node, len(n.json.Children))
	for i, child := range n.json.Children {
		items[i] = n.at(child, fmt.Sprintf("[%d]", i))
	}
	return items
}

// members returns an object's values, whatever their keys.
func (n node) members() []node {
	var members []node
	n = n.single()
	if n.is(loosejson.Object) {
		for _, child := range n.json.Children {
			members = append(members, n.at(child, "."+child.Key))
		}
	}
	return members
}

func (n node) required() node {
	if !n.set() {
		n.fail("is required")
	}
	return n
}

// refuse fails if the key is set.
func (n node) refuse(format string, args ...any) {
	if n.set() {
		n.fail(format, args...)
	}
}

// refuseIf fails if the key is a boolean with a value.
func (n node) refuseIf(value bool, message string) {
	if n.boolean(!value) == value {
		n.fail("%s", message)
	}
}

func (n node) text() string {
	n = n.single()
	if n.is(loosejson.Scalar) {
		return n.json.Text
	}
	if n.set() {
		n.fail("expected one text value")
	}
	return ""
}

// word returns text to be compared with fixed words.
func (n node) word() string { return strings.ToLower(strings.TrimSpace(n.filled())) }

var unsetVariable = regexp.MustCompile(`\$\{[\w.-]+\}`)

// filled returns text in which a variable must not be left: a path, a name or SQL.
func (n node) filled() string {
	text := n.text()
	if variable := unsetVariable.FindString(text); variable != "" {
		n.fail("the variable %s is not set; give it with -p", variable)
	}
	return text
}

var bareVariable = regexp.MustCompile(`\$[A-Za-z_]\w*`)

// path is filled, with a warning for DataX's $name, which may also be just a name.
func (n node) path() string {
	text := n.filled()
	if variable := bareVariable.FindString(text); variable != "" && n.p.dialect == DataX {
		n.warn("%s is not set, so it is part of the name", variable)
	}
	return text
}

func (n node) phrase() Phrase { return Phrase{strings.TrimSpace(n.filled()), n.place} }

// phrases returns the items of a list that are not blank.
func (n node) phrases() []Phrase {
	var phrases []Phrase
	for _, item := range n.items() {
		if phrase := item.phrase(); phrase.Text != "" {
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

// number returns nil if the key is unset or holds no number.
func (n node) number() *big.Rat {
	text := n.word()
	if text == "" || unsetVariable.MatchString(text) {
		return nil
	}
	decimal, ok := record.AppendDecimal(nil, []byte(text))
	if !ok {
		n.fail("expected a number")
		return nil
	}
	number, _ := new(big.Rat).SetString(string(decimal))
	return number
}

func (n node) integer(otherwise int64) int64 {
	number := n.number()
	if number == nil {
		return otherwise
	}
	if !number.IsInt() || !number.Num().IsInt64() {
		n.fail("expected a whole number of at most 18 digits")
		return otherwise
	}
	return number.Num().Int64()
}

// within returns an integer that must lie between lo and hi.
func (n node) within(lo, hi, otherwise int) int {
	value := n.integer(int64(otherwise))
	if value != int64(otherwise) && (value < int64(lo) || value > int64(hi)) {
		n.fail("must be between %d and %d", lo, hi)
		return otherwise
	}
	return int(value)
}

func (n node) boolean(otherwise bool) bool {
	text := n.word()
	if text == "" {
		return otherwise
	}
	b, ok := record.ParseBool([]byte(text))
	if !ok {
		n.fail("expected true or false")
	}
	return b
}

// timeFormat returns nil if the key is unset.
func (n node) timeFormat() *record.TimeFormat {
	if !n.set() {
		return nil
	}
	format, err := record.ParseTimeFormat(n.filled())
	if err != nil {
		n.fail("%v", err)
	} else if pattern := n.text(); strings.Contains(pattern, "y") && strings.Contains(pattern, "dd") &&
		!strings.Contains(pattern, "M") {
		n.warn("has a year and a day but no month; in a Java pattern MM is the month and mm the minute")
	}
	return format
}
