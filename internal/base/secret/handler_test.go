package secret

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestPasswordsAreMaskedInTheMessagesAndAttributesOfALog(t *testing.T) {
	const password = "correct-horse"
	var out strings.Builder
	secrets := new(Scrubber)
	secrets.Add(password)
	log := secrets.Logger(slog.New(slog.NewTextHandler(&out, nil)))
	log.With("table", "t "+password).Info("as "+password, "error", errors.New(password), "split", 3)
	if got := out.String(); strings.Contains(got, password) || !strings.Contains(got, `table="t `) || !strings.Contains(got, "split=3") {
		t.Errorf("the log has %s", got)
	}
}
