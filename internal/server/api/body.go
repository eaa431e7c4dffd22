package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/waybill-sync/waybill/internal/server"
)

// MaxBody is the most bytes in a request.
const MaxBody = 4 << 20

// Storing a report takes several times its size in memory, so only a few bodies of over
// smallBody bytes are worked on at a time. The usual report is far smaller, and never waits.
const smallBody, largeBodiesAtOnce = 64 << 10, 2

var (
	errTooLarge = refusal{
		http.StatusRequestEntityTooLarge, fmt.Errorf("the body is larger than the limit of %d MiB", MaxBody>>20),
	}
	errBusy = refusal{http.StatusServiceUnavailable, errors.New("the server is busy with other large reports; try again")}
)

// readBody returns a request's body. Unless it fails, done must be called once the body has been dealt with.
func (a *API) readBody(w http.ResponseWriter, r *http.Request) (_ []byte, done func(), _ error) {
	if r.ContentLength > MaxBody {
		return nil, nil, errTooLarge
	}
	source := http.MaxBytesReader(w, r.Body, MaxBody)
	var body bytes.Buffer
	if _, err := body.ReadFrom(io.LimitReader(source, smallBody)); err != nil {
		return nil, nil, bodyError(err)
	}
	if body.Len() < smallBody {
		return body.Bytes(), func() {}, nil
	}

	select {
	case a.largeBodies <- struct{}{}:
	case <-r.Context().Done():
		return nil, nil, errBusy
	}
	done = func() { <-a.largeBodies }
	// The wait was not the client's fault. A connection without deadlines needs no new one.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(server.RequestTimeout))
	body.Grow(max(int(r.ContentLength), 0))
	if _, err := body.ReadFrom(source); err != nil {
		done()
		return nil, nil, bodyError(err)
	}
	return body.Bytes(), done, nil
}

func bodyError(err error) error {
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return errTooLarge
	}
	return badRequest(fmt.Errorf("the body did not arrive whole within %s", server.RequestTimeout))
}
