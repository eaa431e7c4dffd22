package server

import (
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOverTheLimitARightTokenIsRefusedLikeAWrongOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guarded(allTokens, newMemorySessions())
		cookie := signIn(t, g, "read-secret")
		for i := range guessBurst / 2 {
			wantReply(t, ask(t, g, "GET /", nil, bearer("report-secret")), 403, "") // which earns nothing back
			wantReply(t, ask(t, g, "GET /", nil, bearer(fmt.Sprint("header", i))), 401, "")
			wantReply(t, ask(t, g, "POST /sign-in", url.Values{"token": {fmt.Sprint("form", i)}}), 401, "")
		}
		time.Sleep(1500 * time.Millisecond)
		for _, token := range []string{"full-secret", "report-secret", "form0", "new"} {
			reply := ask(t, g, "GET /", nil, bearer(token))
			wantReply(t, reply, 429, "Try again in 5 s.")
			if got := reply.Header().Get("Retry-After"); got != "5" {
				t.Errorf("Retry-After is %q, want 5", got)
			}
			wantReply(t, ask(t, g, "POST /sign-in", url.Values{"token": {token}}), 429, "the form for /: Too many")
			wantReply(t, ask(t, g, "POST /acknowledge", nil, cookie, bearer(token)), 429, "")
			wantReply(t, ask(t, g, "GET /", nil, cookie, bearer(token)), 200, "false")
			wantReply(t, ask(t, g, "GET /healthz", nil, bearer(token)), 200, "false")
		}

		time.Sleep(5 * time.Second)
		wantReply(t, ask(t, g, "GET /", nil, bearer("full-secret")), 200, "")
		wantReply(t, ask(t, g, "GET /", nil, bearer("one more")), 401, "")
		wantReply(t, ask(t, g, "GET /", nil, bearer("and another")), 429, "")
	})
}

func TestJobsWithStaleTokensHoldUpNoOne(t *testing.T) {
	g := guarded(allTokens, newMemorySessions())
	for i := range 10 * guessBurst {
		wantReply(t, ask(t, g, "POST /reports", nil, bearer(fmt.Sprint("stale", i%3))), 401, "")
		wantReply(t, ask(t, g, "POST /reports", nil), 401, "")
		wantReply(t, ask(t, g, "POST /reports", nil, bearer("report-secret")), 200, "")
	}
}

func TestGuessesSentSideBySideGainNothing(t *testing.T) {
	limiter, client, now := newGuessLimiter(), netip.MustParsePrefix("192.0.2.1/32"), time.Now()
	var answered atomic.Int64
	var guessers sync.WaitGroup
	for i := range 20 * guessBurst {
		guessers.Go(func() {
			if limiter.try(client, strconv.Itoa(i), false, now) == 0 {
				answered.Add(1)
			}
		})
	}
	guessers.Wait()
	if answered.Load() != guessBurst {
		t.Errorf("%d guesses were answered, want %d", answered.Load(), guessBurst)
	}
}

func TestTheLimiterKeepsABoundedNumberOfClientsAndTokens(t *testing.T) {
	limiter, address, now := newGuessLimiter(), netip.MustParseAddr("2001:db8::"), time.Now()
	var client netip.Prefix
	for range 2 * maxClients {
		address = address.Next()
		client = netip.PrefixFrom(address, 128)
		limiter.try(client, "wrong", false, now)
	}
	for i := range 2 * rememberedTokens {
		now = now.Add(guessInterval)
		limiter.try(client, strconv.Itoa(i), false, now)
	}
	clients, tokens := len(limiter.clients), len(limiter.clients[client].wrong)
	if clients != maxClients || tokens != rememberedTokens {
		t.Errorf("it keeps %d clients, and %d tokens of one", clients, tokens)
	}
}
