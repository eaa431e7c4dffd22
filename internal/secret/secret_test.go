package secret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/secret"
)

func TestAPasswordIsMaskedHoweverItIsPrinted(t *testing.T) {
	login := struct{ Password secret.Password }{"hunter2"}
	encoded, err := json.Marshal(login)
	if text := fmt.Sprintf("%v %+v %#v %s %q %s", login, login, login, login, login, encoded); err != nil || strings.Contains(text, "hunter2") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestScrub(t *testing.T) {
	var s secret.Scrubber
	for _, password := range []string{"1", "test", "long-secret", "long-secret-too"} {
		s.Add(password)
	}
	if got, want := s.Scrub("line 1: 'test' latest test_db xlong-secrets long-secret-too"), "line 1: '***' latest test_db x***s ***"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
