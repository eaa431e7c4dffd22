package mysql

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/base/smallfile"
)

const optionFile = "~/.my.cnf"

// clientOptions are those of the group [client] in the user's option file.
type clientOptions struct {
	user     string
	password secret.Password
}

// readOptionFile returns no options and no error if there is no file.
func readOptionFile() (clientOptions, error) {
	path := filepath.FromSlash(smallfile.ExpandHome(optionFile))
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return clientOptions{}, nil
	}
	if err == nil && runtime.GOOS != "windows" && info.Mode()&0o002 != 0 { // as the mysql client does
		return clientOptions{}, errors.New("anyone may write to it")
	}
	text, err := smallfile.Read(path)
	if err != nil {
		return clientOptions{}, fmt.Errorf("it cannot be read: %w", err)
	}
	return parseOptions(text)
}

// parseOptions uses no INI library, since their rules for quotes and comments would alter a password.
func parseOptions(text string) (clientOptions, error) {
	var options clientOptions
	var inClient bool
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if heading, isHeading := strings.CutPrefix(line, "["); isHeading {
			group, _, closed := strings.Cut(heading, "]")
			if !closed {
				return clientOptions{}, fmt.Errorf("the group at its line %d lacks a ]", i+1)
			}
			inClient = strings.EqualFold(strings.TrimSpace(group), "client")
		}
		name, value, hasValue := strings.Cut(line, "=")
		if !inClient || !hasValue {
			continue
		}
		switch strings.TrimSpace(name) {
		case "user":
			options.user = optionValue(value)
		case "password":
			options.password = secret.Password(optionValue(value))
		}
	}
	return options, nil
}

var optionEscapes = strings.NewReplacer(
	`\b`, "\b", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\s`, " ", `\\`, `\`, `\"`, `"`, `\'`, `'`)

// optionValue reads a value by the mysql client's rules.
func optionValue(value string) string {
	value = strings.TrimSpace(withoutComment(value))
	last := len(value) - 1
	if last > 0 && value[0] == value[last] && isQuote(rune(value[0])) {
		value = value[1:last]
	}
	return optionEscapes.Replace(value)
}

func isQuote(r rune) bool { return r == '"' || r == '\'' }

// withoutComment cuts a value at the first # outside quotes.
func withoutComment(value string) string {
	var open rune
	var escaped bool
	for i, r := range value {
		switch {
		case escaped:
		case open == 0 && r == '#':
			return value[:i]
		case open == 0 && isQuote(r):
			open = r
		case r == open:
			open = 0
		}
		escaped = open != 0 && r == '\\' && !escaped
	}
	return value
}
