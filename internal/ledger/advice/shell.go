package advice

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A shellLine is a command that is being spelled. What the ledger does not know is a placeholder such as
// "${FROM_PASSWORD?}", with which a shell runs nothing until that variable is set.
type shellLine struct {
	words, placeholders []string
}

func (l *shellLine) add(words ...string) {
	for _, word := range words {
		l.words = append(l.words, humanize.ShellWord(word))
	}
}

func (l *shellLine) addFlag(f report.Flag) {
	switch {
	case slices.Contains(switches, f.Name):
		if f.Value == "true" {
			l.add("--" + f.Name)
		}
	case f.Name == "param":
		name, _, _ := strings.Cut(f.Value, "=")
		l.add("-p")
		l.words = append(l.words, humanize.ShellWord(name+"=")+l.placeholder("PARAM_"+name))
	default:
		l.add("--" + f.Name)
		l.addHiding(strings.ToUpper(f.Name), f.Value)
	}
}

// lastKey finds the name of a URL's parameter just before its value.
var lastKey = regexp.MustCompile(`(\w+)=$`)

// addHiding adds a word, with a placeholder for each part that is hidden.
func (l *shellLine) addHiding(name, word string) {
	if word == report.Hidden {
		l.words = append(l.words, l.placeholder(name))
		return
	}
	parts := strings.Split(word, report.Hidden)
	var spelled strings.Builder
	for i, part := range parts {
		if part != "" || len(parts) == 1 {
			spelled.WriteString(humanize.ShellWord(part))
		}
		if i == len(parts)-1 {
			break
		}
		what := "PASSWORD"
		if key := lastKey.FindStringSubmatch(part); key != nil {
			what = strings.ToUpper(key[1])
		}
		spelled.WriteString(l.placeholder(name + "_" + what))
	}
	l.words = append(l.words, spelled.String())
}

var notInVariable = regexp.MustCompile(`\W`)

// placeholder returns a new one with a name that is as near to some text as a shell allows.
func (l *shellLine) placeholder(text string) string {
	base := notInVariable.ReplaceAllString(text, "_")
	name := base
	for n := 2; slices.Contains(l.placeholders, name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	l.placeholders = append(l.placeholders, name)
	return `"${` + name + `?}"`
}

func (l *shellLine) step(why string) Step {
	return Step{Why: why, Command: strings.Join(l.words, " "), Variables: l.placeholders}
}
