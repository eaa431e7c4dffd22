package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// A cutStore loses its connection after some text, or before it answers if there is none.
type cutStore struct {
	store.Local
	text string
}

func (s cutStore) Open(context.Context, string, int64, int64) (io.ReadCloser, error) {
	lost := fmt.Errorf("reading the answer: %w", io.EOF)
	if s.text == "" {
		return nil, lost
	}
	return io.NopCloser(io.MultiReader(strings.NewReader(s.text), iotest.ErrReader(lost))), nil
}

func TestALostConnectionIsNotTheEndOfAFile(t *testing.T) {
	for _, text := range []string{"", "1,a\n"} {
		file := store.File{Store: cutStore{text: text}, Size: 100}
		_, err := io.ReadAll(file.Section(t.Context(), 0, file.Size))
		if errors.Is(err, io.EOF) || !errors.Is(err, connector.ErrTransient) {
			t.Errorf("after %q: got %v, want a passing failure that is not io.EOF", text, err)
		}
	}
}
