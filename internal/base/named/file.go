package named

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/base/smallfile"
)

const fileVariable = "WAYBILL_CONNECTIONS"

// entryKeys are the keys of a connection that is written as a table.
var entryKeys = []string{"url", "user", "username", "password"}

// filePath is empty for a user who has no home.
func filePath() string {
	if path := os.Getenv(fileVariable); path != "" {
		return smallfile.ExpandHome(path)
	}
	folder := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(folder) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		folder = filepath.Join(home, ".config")
	}
	return filepath.Join(folder, "waybill", "connections.toml")
}

func describeFile() string {
	switch path := filePath(); {
	case path == "":
		return "no file, since neither HOME nor " + fileVariable + " is set"
	case !exists(path):
		return path + ", which does not exist"
	default:
		return path
	}
}

// readFile returns the connections by the variables that would override them.
func readFile() (map[string]Connection, error) {
	path := filePath()
	if path == "" {
		return nil, nil
	}
	text, err := smallfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv(fileVariable) == "" {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the connections file %s cannot be read: %w", path, err)
	}
	var document map[string]any
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		return nil, syntaxError(path, err)
	}
	grouped, isTable := document["connections"].(map[string]any)
	if isTable {
		delete(document, "connections")
	}
	found := map[string]Connection{}
	for _, entries := range []map[string]any{grouped, document} {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			c := Connection{Name: name, Origin: path}
			c.fault = c.read(entries[name])
			if _, taken := found[variableOf(name)]; taken {
				c.fault = errors.New("it is defined twice; names that differ only in case, _ or - are the same name")
			}
			found[variableOf(name)] = c
		}
	}
	return found, nil
}

func (c *Connection) read(value any) error {
	if !validName.MatchString(c.Name) {
		return errBadName
	}
	switch value := value.(type) {
	case map[string]any:
		return c.readTable(value)
	case string:
		if slices.Contains(entryKeys, c.Name) { // or a stray password would be listed as a path
			return fmt.Errorf("the key %s belongs under a heading with the connection's name, such as [shop]", c.Name)
		}
		return c.readTable(map[string]any{"url": value})
	}
	return errors.New("it must be a URL in quotes, or a table with the key url")
}

func (c *Connection) readTable(table map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		text, isText := table[key].(string)
		_, isTable := table[key].(map[string]any)
		switch {
		case isTable && !slices.Contains(entryKeys, key):
			return fmt.Errorf("a name cannot have a dot; write [%s-%s]", c.Name, key)
		case !slices.Contains(entryKeys, key):
			return fmt.Errorf("it has the unknown key %q; the keys under a heading are url, user and password", key)
		case !isText:
			return fmt.Errorf("its %s must be in quotes", key)
		case key == "url":
			c.url = secret.Password(strings.TrimSpace(text))
		case key == "password":
			c.password = secret.Password(text)
		default:
			c.user = text
		}
	}
	if c.url == "" {
		return errors.New("it has no url")
	}
	return nil
}
