package server_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/server"
)

func start(t *testing.T, address string, tokens server.Tokens) (*server.Server, error) {
	s, err := server.Start(t.Context(),
		server.Options{Address: address, Tokens: tokens, Log: slog.New(slog.DiscardHandler)},
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	if err == nil {
		t.Cleanup(func() { s.Close(time.Second) })
	}
	return s, err
}

func TestWithoutATokenOnlyLoopbackIsBound(t *testing.T) {
	for _, address := range []string{":0", "0", "localhost:0"} {
		s, err := start(t, address, server.Tokens{})
		if err != nil || !strings.HasPrefix(s.URL(), "http://127.0.0.1:") {
			t.Errorf("%s: got %v, %v", address, s, err)
		}
	}
	for address, want := range map[string]string{
		"0.0.0.0:0": "set WAYBILL_TOKEN",
		"[::]:0":    "set WAYBILL_TOKEN",
		"localhost": "not an address",
	} {
		if _, err := start(t, address, server.Tokens{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
}

func TestWhoIsServed(t *testing.T) {
	for _, c := range []struct {
		token        secret.Password
		header, host string
		want         int
	}{
		{"", "", "", 200}, {"", "", "localhost:1", 200}, {"", "", "site.example", 403},
		{"secret", "", "", 401}, {"secret", "Bearer secre", "", 401}, {"secret", "Basic secret", "", 401},
		{"secret", "bearer secret", "site.example", 200},
	} {
		s, err := start(t, "127.0.0.1:0", server.Tokens{Full: c.token})
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL(), nil)
		request.Host = c.host
		request.Header.Set("Authorization", c.header)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != c.want || s.Asked() != (c.want == 200) {
			t.Errorf("%+v: got %d", c, response.StatusCode)
		}
	}
}

func TestATokenThatIsSetTwiceIsRefused(t *testing.T) {
	for want, tokens := range map[string]server.Tokens{
		"WAYBILL_TOKEN and WAYBILL_READ_TOKEN":        {Full: "secret", Read: "secret"},
		"WAYBILL_TOKEN and WAYBILL_REPORT_TOKEN":      {Full: "secret", Read: "other", Report: "secret"},
		"WAYBILL_READ_TOKEN and WAYBILL_REPORT_TOKEN": {Read: "secret", Report: "secret"},
	} {
		_, err := start(t, "127.0.0.1:0", tokens)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("got %s, want %s and no token", got, want)
		}
	}
}
