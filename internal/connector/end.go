package connector

import (
	"fmt"
	"path/filepath"

	"github.com/waybill-sync/waybill/internal/connector/config"
)

// An EndInfo is what readers and writers alike tell of themselves.
type EndInfo struct {
	// Identity has all that decides which rows are read or where they go, and no credentials or tuning.
	// It enters the job key, by which runs and positions are found, so once released it must never change.
	Identity Identity
	// Login has the accounts and the settings of sessions, which may decide what the job's names mean.
	Login Identity
	// Settings spells what else can change a value on its way, under names that suit a message. A run that
	// is resumed must have the same.
	Settings map[string]string
	// LocalPaths are those that it uses on this machine's own disk.
	LocalPaths []string
	// IgnoresCase is set if the system usually takes text for equal that differs in case or accents.
	IgnoresCase bool
}

// An Identity is a list of labelled texts, encoded so that no two lists look alike.
type Identity []byte

// Add appends some texts under a label.
func (id *Identity) Add(label string, texts ...string) {
	*id = fmt.Appendf(*id, "%s %d\n", label, len(texts))
	for _, text := range texts {
		*id = fmt.Appendf(*id, "%d:%s\n", len(text), text)
	}
}

// AddEach appends each phrase on its own.
func (id *Identity) AddEach(label string, phrases []config.Phrase) {
	for _, phrase := range phrases {
		id.Add(label, phrase.Text)
	}
}

// AbsolutePath returns a local path as an Identity should have it.
func AbsolutePath(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
