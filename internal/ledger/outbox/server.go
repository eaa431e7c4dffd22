package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

const (
	// ServerHeader is on every reply of a waybill server. Only such a one is sent more than a run's one report.
	ServerHeader = "Waybill-Api"
	reportsRoute = "/api/v1/reports"
	// sentDirtyRows are enough to see what is wrong. The run's own ledger has all.
	sentDirtyRows = 100
	// sentAttempts go in one request.
	sentAttempts = 100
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

func (s Server) sendDetails(ctx context.Context, base, run string, details ledger.Details) error {
	for rest := details.Attempts; len(rest) > 0 || details.Dirty != nil; details.Dirty = nil {
		some := min(len(rest), sentAttempts)
		details.Attempts, rest = rest[:some], rest[some:]
		body, err := json.Marshal(details)
		if err == nil {
			_, err = s.request(http.MethodPost, base, "/api/v1/runs/"+run+"/details", body).send(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followUp sends a server the details of a run whose report it has taken. They are not tried again.
func (c *Sender) followUp(ctx context.Context, base string, body []byte) {
	var run report.Document
	var details ledger.Details
	err := json.Unmarshal(body, &run)
	if err == nil {
		details.Attempts, err = c.Ledger.Attempts(ctx, &run)
	}
	if err == nil && base == c.Server.base {
		details.Dirty, err = c.Ledger.FirstDirty(ctx, run.RunID, sentDirtyRows)
	}
	for i := range details.Dirty {
		details.Dirty[i].Abridge()
	}
	if err == nil {
		err = c.Server.sendDetails(ctx, base, run.RunID, details)
	}
	if err != nil {
		c.Log.Warn(fmt.Sprintf("the server has the report of %s, but not its attempts or dirty rows: %v", run.RunID, err))
	}
}
