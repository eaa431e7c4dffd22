package jobfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// A reference stands for the whole of a password or a user name.
var reference = regexp.MustCompile(`^\$\{(env|file):([^}]+)\}$`)

// learnSecrets fills in references, and tells secrets of the passwords.
func learnSecrets(n *loosejson.Node, file string, keepReferences bool, secrets *secret.Scrubber) (err error) {
	for _, child := range n.Children {
		hidden := declared().secret[child.Key] || secret.Named(child.Key) || secret.Named(n.Key)
		parts := reference.FindStringSubmatch(child.Text)
		switch {
		case child.Kind != loosejson.Scalar:
			err = learnSecrets(child, file, keepReferences, secrets)
		case parts != nil && !hidden && child.Key != "username":
			place := config.Place{File: file, Line: child.Line, Path: child.Key}
			err = place.Errorf("only a password, a key or a username can be a reference")
		case parts != nil && keepReferences:
			continue
		case parts != nil:
			child.Text, err = resolve(parts[1], parts[2])
			if err != nil {
				err = config.Place{File: file, Line: child.Line, Path: child.Key}.Errorf("%w", err)
			}
		}
		if err != nil {
			return err
		}
		if child.Kind == loosejson.Scalar && hidden {
			secrets.Add(child.Text)
		}
	}
	return nil
}

func resolve(kind, name string) (string, error) {
	if kind == "file" {
		content, err := readLimited(func() (io.ReadCloser, error) { return os.Open(name) })
		if err != nil {
			return "", fmt.Errorf("the file %s cannot be read: %w", name, err)
		}
		return strings.TrimRight(string(content), "\r\n"), nil
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.New("the environment variable " + name + " is not set")
	}
	return value, nil
}
