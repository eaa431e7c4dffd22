package ledger

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

// Format is the version of the ledger that this release writes.
const Format = 6

// A migration takes a ledger to the version that its name starts with. A released one never changes.
//
//go:embed migrations
var migrations embed.FS

// migrationsAfter returns one script that brings a store up to date.
func migrationsAfter(folder string, version int) (string, error) {
	if version > Format {
		return "", fmt.Errorf("it has format %d, and this release of waybill reads up to %d", version, Format)
	}
	var script strings.Builder
	for next := version + 1; next <= Format; next++ {
		files, err := fs.Glob(migrations, fmt.Sprintf("migrations/%s/%04d_*.sql", folder, next))
		for i := 0; i < len(files) && err == nil; i++ {
			var text []byte
			text, err = migrations.ReadFile(files[i])
			script.Write(text)
		}
		if err != nil {
			return "", err
		}
	}
	return script.String(), nil
}
