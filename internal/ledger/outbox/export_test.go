package outbox

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// Route hands every request to a handler until a test ends. It uses no socket, which would stop synctest's clock.
func Route(t *testing.T, handler http.Handler) {
	client.Transport = handlerTransport{handler}
	t.Cleanup(func() { client.Transport = nil })
}

type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}
