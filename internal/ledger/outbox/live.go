package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// liveEvery is how often a server is told how a run stands.
const liveEvery = time.Second

// A Run is one that is live.
type Run interface {
	// DocumentAndAttempts returns both as of one moment. The document is nil if there is nothing to tell yet.
	DocumentAndAttempts() (*report.Document, []report.Attempt)
}

// Broadcast keeps a waybill server up to date with a run, until stop is called: the trusted one, and a
// destination that turns out to be one. Nothing is stored or repeated, and no failure matters to the run.
func (s Server) Broadcast(ctx context.Context, d Destination, run Run, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var senders sync.WaitGroup
	if s.base != "" {
		senders.Go(func() { (&listener{server: s, base: s.base, known: true, log: log}).follow(ctx, run) })
	}
	if base := baseOf(string(d.full)); base != "" && base != s.base {
		senders.Go(func() { (&listener{server: s, base: base, log: log}).follow(ctx, run) })
	}
	return func() {
		cancel()
		senders.Wait()
	}
}

// A listener is a server that is told of a live run.
type listener struct {
	server Server
	base   string
	// known is set once it is known to be waybill's.
	known bool
	log   *slog.Logger
	// ended has the attempts whose end it has been told, by run, split and number.
	ended map[attemptName]bool
}

type attemptName struct {
	run            string
	split, attempt int
}

func (l *listener) follow(ctx context.Context, run Run) {
	defer panics.Cancel(ctx)
	ticker := time.NewTicker(liveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		bounded, cancel := context.WithTimeout(ctx, sendTimeout)
		more, err := l.tell(bounded, run)
		cancel()
		if err != nil && ctx.Err() == nil {
			l.log.Debug(fmt.Sprintf("live progress did not reach the server: %v", err))
		}
		if !more {
			return
		}
	}
}

func (l *listener) tell(ctx context.Context, run Run) (more bool, err error) {
	d, attempts := run.DocumentAndAttempts()
	if d == nil || d.State != report.Running {
		return true, nil
	}
	if !l.known {
		answer, err := request{method: http.MethodGet, address: l.base + "/healthz"}.send(ctx)
		l.known = answer.fromWaybill
		if !l.known {
			return answer.status == 0, err
		}
	}
	body, err := json.Marshal(d)
	if err == nil {
		_, err = l.server.request(http.MethodPost, l.base, reportsRoute, body).send(ctx)
	}
	if err != nil {
		return true, err
	}
	var news []report.Attempt
	ended := map[attemptName]bool{}
	for _, a := range attempts {
		name := attemptName{d.RunID, a.Split, a.Attempt}
		ended[name] = a.State != report.Running
		if !l.ended[name] {
			news = append(news, a)
		}
	}
	err = l.server.sendAttempts(ctx, l.base, d.RunID, news)
	if err == nil {
		l.ended = ended
	}
	return true, err
}
