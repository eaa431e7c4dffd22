package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
)

// A visitor makes requests by hand, so that a test sees every status, redirect and cookie. Its methods return copies.
type visitor struct {
	t         testing.TB
	url       string
	header    http.Header
	transport *http.Transport
}

func visit(t testing.TB, url string) visitor {
	t.Helper()
	return visitor{t: t, url: url, header: http.Header{}, transport: &http.Transport{DisableKeepAlives: true}}
}

func (v visitor) at(url string) visitor {
	v.url = url
	return v
}

func (v visitor) with(header, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(header, value)
	return v
}

func (v visitor) bearing(token string) visitor { return v.with("Authorization", "Bearer "+token) }

func (v visitor) asBrowser() visitor { return v.with("Accept", "text/html") }

// trusting takes the certificate in a PEM file as the only authority.
func (v visitor) trusting(file string) visitor {
	v.t.Helper()
	certificate, err := os.ReadFile(file)
	if err != nil {
		v.t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	v.transport = v.transport.Clone()
	v.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return v
}

// from connects from another loopback address.
func (v visitor) from(address string) visitor {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
	v.transport = v.transport.Clone()
	v.transport.DialContext = dialer.DialContext
	return v
}

// An httpReply is a response that has been read.
type httpReply struct {
	t             testing.TB
	request, body string
	status        int
	header        http.Header
}

func (v visitor) send(method, path, body string) httpReply {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header = v.header
	response, err := v.transport.RoundTrip(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return httpReply{v.t, method + " " + path, string(text), response.StatusCode, response.Header}
}

func (v visitor) get(path string) httpReply {
	v.t.Helper()
	return v.send(http.MethodGet, path, "")
}

func (v visitor) post(path, body string) httpReply {
	v.t.Helper()
	return v.send(http.MethodPost, path, body)
}

func (v visitor) submitToken(token string) httpReply {
	v.t.Helper()
	form := url.Values{"token": {token}, "next": {"/search?q=a"}}
	return v.with("Content-Type", "application/x-www-form-urlencoded").post("/sign-in", form.Encode())
}

// signIn returns a visitor that keeps sending the cookie, even after it has been told to forget it.
func (v visitor) signIn(token string) (visitor, *http.Cookie) {
	v.t.Helper()
	reply := v.submitToken(token).is(http.StatusSeeOther)
	equal(v.t, "where signing in leads", reply.header.Get("Location"), "/search?q=a")
	cookie, err := http.ParseSetCookie(reply.header.Get("Set-Cookie"))
	if err != nil {
		v.t.Fatal(err)
	}
	return v.with("Cookie", cookie.Name+"="+cookie.Value), cookie
}

// useUpGuesses gives as many wrong tokens as a server answers, each time claiming to be forwarded for another client.
func (v visitor) useUpGuesses() {
	v.t.Helper()
	for i := range 10 {
		guesser := v.bearing(fmt.Sprint("guess", i)).with("X-Forwarded-For", fmt.Sprint("192.0.2.", i))
		guesser.get("/metrics").is(http.StatusUnauthorized)
	}
}

func (r httpReply) is(status int, texts ...string) httpReply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s gives %d, want %d: %.500s", r.request, r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%s lacks %q:\n%s", r.request, text, r.body)
		}
	}
	return r
}
