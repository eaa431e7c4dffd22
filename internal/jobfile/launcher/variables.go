package launcher

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/google/shlex"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
)

// No error here quotes its input, since a value may be a password.

func isDataXForm(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "-D") }

func isJSONForm(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "%7B")
}

var nextVariable = regexp.MustCompile(`,\s*[\w.-]+\s*=`)

// ParseVariables reads a -p value in any peer's form: "-Da=1 -Db=2", a JSON
// object, or name=value. If lists is set, "a=1,b=2" is two variables.
func ParseVariables(text string, lists bool, variables map[string]string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return nil
	case isDataXForm(text):
		return parseProperties(text, variables)
	case isJSONForm(text):
		if err := parseJSON(text, variables); err != nil {
			return fmt.Errorf("-p: %w", err)
		}
		return nil
	}
	if lists {
		text = strings.TrimSuffix(text, ",")
	}
	for text != "" {
		pair, rest := text, ""
		// Only a comma before a name ends a value, so "ids=1,2,3" is whole.
		if next := nextVariable.FindStringIndex(text); lists && next != nil {
			pair, rest = text[:next[0]], text[next[0]+1:]
		}
		name, value, ok := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return errors.New("-p takes name=value")
		}
		variables[name], text = value, rest
	}
	return nil
}

// parseProperties takes the -Dname=value words of a Java command line. It splits
// as a shell would, and expands and executes nothing.
func parseProperties(text string, variables map[string]string) error {
	words, err := shlex.Split(text)
	if err != nil {
		return errors.New("-p or --jvm has a quote that is not closed, or ends in a backslash")
	}
	for _, word := range words {
		if property, ok := strings.CutPrefix(word, "-D"); ok {
			name, value, _ := strings.Cut(property, "=")
			variables[name] = value
		} else if !strings.HasPrefix(word, "-") {
			return errors.New("-p or --jvm has a word that is not -Dname=value; " +
				`a value with spaces needs quotes, as in -p "-Da='x y'"`)
		}
	}
	return nil
}

// parseJSON reads a flat object, which ChunJun's scripts may have URL-encoded.
func parseJSON(text string, values map[string]string) error {
	if decoded, err := url.QueryUnescape(text); err == nil && strings.HasPrefix(text, "%7B") {
		text = decoded
	}
	object, err := loosejson.Parse(text)
	if err != nil {
		return err
	}
	if object.Kind != loosejson.Object {
		return errors.New("expected a JSON object")
	}
	for _, member := range object.Children {
		if member.Kind == loosejson.List || member.Kind == loosejson.Object {
			return fmt.Errorf("%s must be text or a number", member.Key)
		}
		values[member.Key] = member.Text
	}
	return nil
}
