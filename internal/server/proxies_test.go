package server

import (
	"net/http"
	"testing"
)

func TestOnlyATrustedProxyCanNameTheClient(t *testing.T) {
	proxies, err := ParseProxies([]string{"10.0.0.0/24", " ::1"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		remote    string
		forwarded []string
		want      string
	}{
		{"192.0.2.1:5", []string{"192.0.2.9"}, "192.0.2.1/32"},
		{"10.0.0.7:5", nil, "10.0.0.7/32"},
		{"10.0.0.7:5", []string{"192.0.2.9"}, "192.0.2.9/32"},
		{"10.0.0.7:5", []string{"192.0.2.8, 192.0.2.9, 10.0.0.8"}, "192.0.2.9/32"},
		{"10.0.0.7:5", []string{"192.0.2.8", "192.0.2.9:443"}, "192.0.2.9/32"},
		{"10.0.0.7:5", []string{"192.0.2.8, unknown"}, "10.0.0.7/32"},
		{"[::1]:5", []string{"::ffff:192.0.2.9"}, "192.0.2.9/32"},
		{"[2001:db8:0:1:2:3:4:5]:5", nil, "2001:db8:0:1::/64"},
	} {
		request := &http.Request{RemoteAddr: c.remote, Header: http.Header{"X-Forwarded-For": c.forwarded}}
		if got := proxies.client(request).String(); got != c.want {
			t.Errorf("from %s for %q: got %s, want %s", c.remote, c.forwarded, got, c.want)
		}
	}
}

func TestAProxyIsAnAddressOrANetwork(t *testing.T) {
	for _, text := range []string{"", "proxy.example", "10.0.0.0/33"} {
		if _, err := ParseProxies([]string{text}); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
