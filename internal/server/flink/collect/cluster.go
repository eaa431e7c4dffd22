package collect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

const (
	replyTimeout = 30 * time.Second
	maxReply     = 32 << 20
)

// A Cluster is Flink's REST API.
type Cluster struct {
	// base may have a login, and shown has none.
	base  *url.URL
	shown string
}

// ParseCluster reads a URL, and tells secrets of any password in it.
func ParseCluster(address string, secrets *secret.Scrubber) (*Cluster, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the cluster must be a URL like http://jobmanager:8081")
	}
	password, _ := u.User.Password()
	secrets.Add(password)
	u.Fragment = "" // as in an address copied from Flink's own pages
	return &Cluster{u, u.Scheme + "://" + u.Host + strings.TrimSuffix(u.Path, "/")}, nil
}

func (c *Cluster) String() string { return c.shown }

// A refusal is an error that the cluster answered with.
type refusal struct {
	path   string
	status int
	Errors []string `json:"errors"`
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s answered %d: %s", r.path, r.status, cause(strings.Join(r.Errors, "\n"))), ": ")
}

func notFound(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == http.StatusNotFound
}

// cause returns the deepest cause in a Java stack trace, or else its first line that says anything.
func cause(trace string) (line string) {
	for text := range strings.Lines(trace) {
		text, deeper := strings.CutPrefix(strings.TrimSpace(text), "Caused by: ")
		if deeper || line == "" && text != "Internal server error." && !strings.HasPrefix(text, "<Exception") {
			line = text
		}
	}
	return line
}

func get[T any](ctx context.Context, c *Cluster, path string) (reply T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.JoinPath(path).String(), nil)
	if err != nil {
		return reply, fmt.Errorf("%s is not a path", path)
	}
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return reply, failed.Err // without the URL
	} else if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, maxReply))
	if response.StatusCode != http.StatusOK {
		refused := &refusal{path: path, status: response.StatusCode}
		_ = body.Decode(refused) // a proxy's is not JSON
		return reply, refused
	}
	if err := body.Decode(&reply); err != nil {
		return reply, fmt.Errorf("%s gave no reply of Flink's within the limits of %d MiB and %s: %w",
			path, maxReply>>20, replyTimeout, err)
	}
	return reply, nil
}
