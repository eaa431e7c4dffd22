package reference_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/reference"
)

func TestAValueIsNotSearchedForReferences(t *testing.T) {
	t.Setenv("OUTER", "${env:INNER}")
	if got, err := reference.Fill("a${env:OUTER}b"); got != "a${env:INNER}b" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFileLosesItsByteOrderMarkAndLineEnd(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.WriteFile(filepath.Join(home, "secret"), []byte("\ufeffhunter2 \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := reference.Fill("${file:~/secret}"); got != "hunter2 " || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
