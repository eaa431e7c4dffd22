// Package smallfile reads the files in which people keep settings and passwords.
package smallfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes keeps a wrong path, such as that of a dump or a device, from filling the memory.
const maxBytes = 4 << 20

// Read returns a file as UTF-8, without any byte-order mark. Its error does not repeat the path.
func Read(path string) (string, error) {
	data, err := readStart(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	}
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20)
	}
	// Windows tools begin UTF-8 with a mark, or save UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}

// ExpandHome reads a leading ~/ as a shell would, for a path that no shell has seen.
func ExpandHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil || !strings.HasPrefix(path, "~/") {
		return path
	}
	return home + path[1:]
}
