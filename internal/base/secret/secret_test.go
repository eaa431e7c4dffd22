package secret_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

func TestAPasswordIsMaskedHoweverItIsPrinted(t *testing.T) {
	login := struct{ Password secret.Password }{"hunter2"}
	encoded, err := json.Marshal(login)
	if text := fmt.Sprintf("%v %+v %#v %s %q %s", login, login, login, login, login, encoded); err != nil || strings.Contains(text,
		"hunter2") {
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

func TestAPasswordIsMaskedInEverySpelling(t *testing.T) {
	const password = `Tr0ub"4'd\r <&> é`
	var s secret.Scrubber
	s.Add(password)
	s.Add(`a"bc`)
	encoded, _ := json.Marshal(password)
	for text, want := range map[string]string{
		strconv.Quote(password):                         `"***"`,
		string(encoded):                                 `"***"`,
		strconv.Quote(string(encoded)):                  `"\"***\""`,
		strings.ReplaceAll(password, `"`, `""`):         "***",
		strings.ReplaceAll(password, `'`, `''`):         "***",
		url.QueryEscape(password):                       "***",
		url.UserPassword("etl", password).String():      "etl:***",
		fmt.Sprintf(`\xff%x`, password):                 `\xff***`,
		strconv.Quote("text " + password[:9] + "…"):     `"text ***…"`,
		"Failing row contains (" + password[:9] + "...": "Failing row contains (***...",
		`"a\"bc" is not a number, nor is xa\"bc`:        `"***" is not a number, nor is xa\"bc`,
	} {
		if got := s.Scrub(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
