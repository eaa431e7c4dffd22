package mysql

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/base/smallfile"
)

const optionFile = "~/.my.cnf"

// clientOptions are those of the group [client] in the user's option file.
type clientOptions struct {
	user     string
	password secret.Password
	// hasPassword is set for an empty one too, which still outranks MYSQL_PWD.
	hasPassword bool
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

// valueMark is put before each value. It keeps the library from applying its own rules for
// quotes, which are not MySQL's, and tells an option with a value from one without.
const valueMark = ">"

var valueStart = regexp.MustCompile(`(?m)^[^=\n]*=`)

func parseOptions(text string) (clientOptions, error) {
	marked := valueStart.ReplaceAllString(text, "${0}"+valueMark)
	file, err := ini.LoadSources(ini.LoadOptions{
		Insensitive:         true,
		AllowBooleanKeys:    true,
		IgnoreContinuation:  true,
		IgnoreInlineComment: true,
		KeyValueDelimiters:  "=",
	}, []byte(marked))
	if err != nil { // whose text quotes the line
		return clientOptions{}, errors.New("it has a line that is neither a [group] nor an option")
	}
	client := file.Section("client")
	user, _ := optionValue(client, "user")
	password, hasPassword := optionValue(client, "password")
	return clientOptions{user: user, password: secret.Password(password), hasPassword: hasPassword}, nil
}

var optionEscapes = strings.NewReplacer(`\b`, "\b", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\s`, " ", `\\`, `\`, `\"`, `"`, `\'`, `'`)

// optionValue reads a value by the mysql client's rules.
func optionValue(group *ini.Section, name string) (_ string, given bool) {
	value, given := strings.CutPrefix(group.Key(name).Value(), valueMark)
	if !given {
		return "", false
	}
	value = strings.TrimSpace(withoutComment(value))
	if last := len(value) - 1; last > 0 && value[0] == value[last] && isQuote(rune(value[0])) {
		value = value[1:last]
	}
	return optionEscapes.Replace(value), true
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
