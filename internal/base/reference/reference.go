// Package reference fills in ${env:NAME} and ${file:PATH}, which keep a password out of the text that needs it.
package reference

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/smallfile"
)

var pattern = regexp.MustCompile(`\$\{(env|file):([^}]+)\}`)

// Is reports whether the whole of a text is one reference.
func Is(text string) bool { return text != "" && pattern.FindString(text) == text }

// Fill replaces each reference with its value, in which it looks for no others.
func Fill(text string) (string, error) {
	return FillWith(text, func(value string, _, _ int) string { return value })
}

// FillWith is [Fill], but has spell write each value. It is told where the reference starts and ends in the text.
func FillWith(text string, spell func(value string, start, end int) string) (string, error) {
	var filled strings.Builder
	var done int
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		start, end := at[0], at[1]
		kind, name := text[at[2]:at[3]], text[at[4]:at[5]]
		value, err := resolve(kind, name)
		if err != nil {
			return "", err
		}
		filled.WriteString(text[done:start])
		filled.WriteString(spell(value, start, end))
		done = end
	}
	return filled.String() + text[done:], nil
}

// Blank overwrites each reference with as many letters, so that the punctuation around it can be searched.
func Blank(text string) string {
	return pattern.ReplaceAllStringFunc(text, func(found string) string { return strings.Repeat("x", len(found)) })
}

func resolve(kind, name string) (string, error) {
	if kind == "file" {
		content, err := smallfile.Read(smallfile.ExpandHome(name))
		if err != nil {
			return "", fmt.Errorf("the file %s cannot be read: %w", name, err)
		}
		return strings.TrimRight(content, "\r\n"), nil
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.New("the environment variable " + name + " is not set")
	}
	return value, nil
}
