// Package named finds the connection that @name stands for, in the environment or in the user's connections file.
// It deals in the text of URLs, and leaves their meaning to the connectors. No error quotes a URL.
package named

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

const variablePrefix = "WAYBILL_CONNECTION_"

var (
	validName = regexp.MustCompile(`^\w[\w-]*$`)
	// usePattern finds the name, whatever follows it ahead of a slash, and the path.
	usePattern = regexp.MustCompile(`^@(\w[\w-]*)([^/]*)(.*)$`)
	errBadName = errors.New("a connection's name has only the letters A to Z, digits, _ and -")
)

// A Connection is a definition, which may be faulty. Its references are not filled in until its URL is asked for.
type Connection struct {
	Name string
	// Origin is the environment variable or the file that defines it.
	Origin string

	url, password secret.Password
	user          string
	fault         error
}

// Wrap says of an error which connection it is about.
func (c Connection) Wrap(err error) error {
	return fmt.Errorf("the connection @%s, defined in %s: %w", c.Name, c.Origin, err)
}

// variableOf also decides which spellings are one name.
func variableOf(name string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func inEnvironment(name string) (_ Connection, found bool) {
	variable := variableOf(name)
	url := strings.TrimSpace(os.Getenv(variable))
	return Connection{Name: name, Origin: variable, url: secret.Password(url)}, url != ""
}

type unknownError struct{ name, file string }

func (e unknownError) Error() string {
	return fmt.Sprintf("there is no connection @%s; waybill looked in the environment variable %s and in %s",
		e.name, variableOf(e.name), e.file)
}

// Find returns the connection of a name, which lacks the @. It reads the file only if the environment has none.
func Find(name string) (Connection, error) {
	if !validName.MatchString(name) {
		return Connection{}, errBadName
	}
	if c, found := inEnvironment(name); found {
		return c, nil
	}
	defined, err := readFile()
	if err != nil {
		return Connection{}, err
	}
	c, found := defined[variableOf(name)]
	if !found {
		return Connection{}, unknownError{name, describeFile()}
	}
	return c, nil
}

// All returns the connections in order of name. If the file cannot be read, it returns
// those of the environment with the error.
func All() ([]Connection, error) {
	all := map[string]Connection{}
	defined, err := readFile()
	maps.Copy(all, defined)
	for _, setting := range os.Environ() {
		variable, _, _ := strings.Cut(setting, "=")
		name, ours := strings.CutPrefix(variable, variablePrefix)
		if !ours || !validName.MatchString(name) {
			continue
		}
		if c, found := inEnvironment(strings.ToLower(name)); found {
			all[c.Origin] = c
		}
	}
	byName := func(a, b Connection) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(all), byName), err
}

// Places says, for a message, where connections are looked for.
func Places() string {
	return "the environment variables " + variablePrefix + "NAME and in " + describeFile()
}

// A Use is @name or @name/path, where a URL or a path is expected.
type Use struct {
	Connection
	// Path is empty, or begins with a slash.
	Path string
}

// Parse returns nil for a location that uses no connection. That includes one which begins
// with @ and is plainly a file, such as @orders.csv.
func Parse(location string) (*Use, error) {
	const advice = "if you mean a file or a folder, begin its path with ./"
	match := usePattern.FindStringSubmatch(filepath.ToSlash(location))
	if match == nil {
		return nil, nil
	}
	name, suffix, path := match[1], match[2], match[3]
	c, err := Find(name)
	_, unknown := errors.AsType[unknownError](err)
	onDisk := exists("@" + name + suffix)
	defined := err == nil
	switch {
	case unknown && onDisk, suffix != "" && (onDisk || !defined):
		return nil, nil
	case unknown:
		return nil, fmt.Errorf("%w; %s", err, advice)
	case err != nil:
		return nil, err
	case suffix != "": // or @shop.orders would be written as a local file
		return nil, c.Wrap(errors.New("only a path that begins with / can follow its name; " + advice))
	}
	return &Use{Connection: c, Path: path}, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
