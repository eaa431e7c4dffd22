package server

import (
	"hash/maphash"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A client may give guessBurst different wrong tokens at once, and then one more in each guessInterval.
	guessBurst    = 10
	guessInterval = 6 * time.Second

	// These two bound the memory, to about 5 MB.
	maxClients       = 10_000
	rememberedTokens = 32
)

// A guessLimiter limits how fast each client can try tokens. It is safe for concurrent use.
//
// A client over its limit is refused whatever token it gives, or it could go on guessing and watch for a change.
// A right token costs nothing, and earns nothing back, since its holder may be guessing at one with more right.
// A wrong token costs only the first time, so a job that keeps sending a stale one holds up no one at its address.
type guessLimiter struct {
	seed    maphash.Seed
	mu      sync.Mutex
	clients map[netip.Prefix]*guesses
}

// guesses are those of one client.
type guesses struct {
	allowance *rate.Limiter
	// wrong has hashes of the latest wrong tokens, oldest first.
	wrong []uint64
}

func newGuessLimiter() *guessLimiter {
	return &guessLimiter{seed: maphash.MakeSeed(), clients: map[netip.Prefix]*guesses{}}
}

// try returns how long a client must wait, or 0 if it may be told whether its token is right.
// Checking and counting are one step, so that guesses sent side by side gain nothing.
func (l *guessLimiter) try(client netip.Prefix, given string, right bool, now time.Time) time.Duration {
	hash := maphash.String(l.seed, given)
	l.mu.Lock()
	defer l.mu.Unlock()
	past := l.clients[client]
	wait := past.wait(now)
	if wait > 0 || right {
		return wait
	}
	if past == nil {
		past = l.add(client)
	}
	past.count(hash, now)
	return 0
}

// add makes room by forgetting an arbitrary client. To refuse new ones instead would let a guesser
// with many addresses shut everyone out.
func (l *guessLimiter) add(client netip.Prefix) *guesses {
	for other := range l.clients {
		if len(l.clients) < maxClients {
			break
		}
		delete(l.clients, other)
	}
	added := &guesses{allowance: rate.NewLimiter(rate.Every(guessInterval), guessBurst)}
	l.clients[client] = added
	return added
}

// wait returns the time until another guess is allowed. g is nil for a client that has made none.
func (g *guesses) wait(now time.Time) time.Duration {
	if g == nil {
		return 0
	}
	lacking := max(0, 1-g.allowance.TokensAt(now))
	return time.Duration(lacking * float64(guessInterval))
}

func (g *guesses) count(hash uint64, now time.Time) {
	if slices.Contains(g.wrong, hash) {
		return
	}
	g.allowance.ReserveN(now, 1)
	if len(g.wrong) == rememberedTokens {
		g.wrong = slices.Delete(g.wrong, 0, 1)
	}
	g.wrong = append(g.wrong, hash)
}
