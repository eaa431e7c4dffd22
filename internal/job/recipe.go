package job

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
	"github.com/waybill-sync/waybill/internal/secret"
)

// A Recipe is what another process needs to read the same job. It holds any passwords as they were given.
type Recipe struct {
	Path    string  `json:"path,omitempty"`
	Text    []byte  `json:"text,omitempty"`
	Options Options `json:"options"`
	// Copy is set in place of those for a job with no file.
	Copy *Copy `json:"copy,omitempty"`
}

// Job reads the job, with this process's values for its references.
func (r Recipe) Job(secrets *secret.Scrubber) (*Job, error) {
	if r.Copy != nil {
		return r.Copy.Job(secrets)
	}
	r.Options.KeepReferences = false
	return Parse(r.Path, r.Text, r.Options, secrets)
}

// A reference stands for the whole of a password or a user name.
var reference = regexp.MustCompile(`^\$\{(env|file):([^}]+)\}$`)

// learnSecrets fills in references, and tells secrets of the passwords.
func learnSecrets(n *loosejson.Node, file string, keepReferences bool, secrets *secret.Scrubber) (err error) {
	for _, child := range n.Children {
		hidden, parts := secret.Named(child.Key) || secret.Named(n.Key), reference.FindStringSubmatch(child.Text)
		switch {
		case child.Kind != loosejson.Scalar:
			err = learnSecrets(child, file, keepReferences, secrets)
		case parts != nil && !hidden && child.Key != "username":
			err = Place{file, child.Line, child.Key}.Errorf("only a password, a key or a username can be a reference")
		case parts != nil && keepReferences:
			continue
		case parts != nil:
			if child.Text, err = resolve(parts[1], parts[2]); err != nil {
				err = Place{file, child.Line, child.Key}.Errorf("%w", err)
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

// LocalPaths returns those at which a job reads or writes this machine's own disk.
func (j *Job) LocalPaths() (paths []string) {
	var connections []Connection
	switch r := j.Reader.(type) {
	case *DatabaseReader:
		connections = append(connections, r.Connections...)
	case *FileReader:
		for i := 0; i < len(r.Paths) && r.Store.Protocol == Disk; i++ {
			paths = append(paths, r.Paths[i].Text)
		}
	}
	switch w := j.Writer.(type) {
	case *DatabaseWriter:
		connections = append(connections, w.Connections...)
	case *FileWriter:
		if w.Store.Protocol == Disk {
			paths = append(paths, filepath.FromSlash(w.Root))
		}
	}
	for _, c := range connections {
		if server := c.Servers[0]; server.Engine == SQLite {
			paths = append(paths, server.Database)
		}
	}
	if j.DirtyFolder != "" && j.DirtyStore.Protocol == Disk {
		paths = append(paths, j.DirtyFolder)
	}
	return paths
}
