package job

import (
	"path/filepath"

	"github.com/waybill-sync/waybill/internal/base/secret"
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
