package outbox

import (
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

const (
	// ServerHeader is on every reply of a waybill server. Only such a one is sent more than a run's one report.
	ServerHeader = "Waybill-Api"
	reportsRoute = "/api/v1/reports"
)

// A Server is the one that the user has said to trust: it alone is sent the token, and dirty rows.
// The zero value is none.
type Server struct {
	base  string
	token secret.Password
}

// ParseServer reads a server's URL. An empty one is none.
func ParseServer(address, token string, secrets *secret.Scrubber) (Server, error) {
	if address == "" {
		return Server{}, nil
	}
	secrets.Add(token)
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" ||
		u.Fragment != "" {
		return Server{}, errors.New("the server must be a URL like https://waybill.example:8080, " +
			"with no login or query; its token goes in WAYBILL_TOKEN")
	}
	return Server{strings.TrimSuffix(strings.TrimRight(u.String(), "/"), reportsRoute), secret.Password(token)}, nil
}

// Exposed reports whether the token would cross a network as it is.
func (s Server) Exposed() bool {
	u, err := url.Parse(s.base)
	return err == nil && s.token != "" && u.Scheme == "http" && u.Hostname() != "localhost" &&
		!net.ParseIP(u.Hostname()).IsLoopback()
}

// baseOf returns the server that an address would be the reports' route of, or "".
func baseOf(address string) string {
	route, _, _ := strings.Cut(address, "?")
	if base, ok := strings.CutSuffix(strings.TrimSuffix(route, "/"), reportsRoute); ok {
		return base
	}
	return ""
}

func (s Server) trusts(address string) bool { return s.base != "" && baseOf(address) == s.base }

// And returns where a report goes, as the ledger keeps it: to a destination and to the server, once if they are the same.
func (s Server) And(d Destination) (places []string) {
	if d.stored != "" {
		places = append(places, d.stored)
	}
	if s.base != "" && !s.trusts(d.stored) {
		places = append(places, s.base+reportsRoute)
	}
	return places
}

// request adds the token if the address is under the trusted server's.
func (s Server) request(method, base, route string, body []byte) request {
	r := request{method: method, address: base + route, body: body}
	if s.base != "" && base == s.base {
		r.token = s.token
	}
	return r
}
