package named

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	// quotation finds where the library's messages show a character or a value, which may be of a password.
	quotation = regexp.MustCompile(`( but got|:)? U\+[0-9A-F]+( '.')?|: .*`)
	// bareValue finds its messages about a value that it took for a number, a date or a keyword.
	bareValue = regexp.MustCompile(`start of value|keyword|digit|number|float|integer|expected "`)
)

// syntaxError names the line and the cause, and shows nothing of a value.
func syntaxError(path string, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("the connections file %s is not valid TOML", path)
	}
	line, _ := syntax.Position()
	cause := strings.TrimPrefix(syntax.Error(), "toml: ")
	cause = quotation.ReplaceAllString(cause, "")
	switch {
	case strings.Contains(cause, "escape"):
		cause = "a backslash in double quotes begins an escape, and this one is not valid; use single quotes"
	case bareValue.MatchString(cause):
		cause = "the value must be in quotes"
	}
	return fmt.Errorf("the connections file %s is not valid TOML at line %d: %s", path, line, cause)
}
