package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/run/engine"
	"github.com/waybill-sync/waybill/internal/server"
	"github.com/waybill-sync/waybill/internal/server/flink"
)

type listenFlags struct {
	address string
	linger  time.Duration
	// lingerGiven reports whether --linger was typed.
	lingerGiven func() bool
}

// Flink's own pages poll every 3 seconds.
const defaultLinger = 4 * time.Second

func (f *listenFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "listen", "",
		"serve Flink's REST routes on this `address`, such as :8081; other machines need a token")
	cmd.Flags().DurationVar(&f.linger, "linger", 0,
		"with --listen: go on serving for this much `time` after the run (default: 4s if a request came)")
	f.lingerGiven = func() bool { return cmd.Flags().Changed("linger") }
}

// A liveServer serves a run's routes. A nil one does nothing.
type liveServer struct {
	*server.Server
	flags *listenFlags
}

func (a *app) listen(ctx context.Context, f *listenFlags, run *engine.Runner, l *ledger.Ledger) (*liveServer, error) {
	if f.address == "" {
		if f.lingerGiven() {
			return nil, usageError{errors.New("--linger needs --listen")}
		}
		return nil, nil
	}
	options := server.Options{Address: f.address, Tokens: a.serverTokens(), Policy: server.ByMethod, Log: a.log}
	s, err := server.Start(ctx, options, flink.NewHandler(l, run))
	if err != nil {
		return nil, usageError{fmt.Errorf("--listen: %w", err)}
	}
	a.log.Info(fmt.Sprintf("Flink's routes are at %s/jobs", s.URL()))
	return &liveServer{s, f}, nil
}

// linger lets pollers see the final values, which they would miss if the process ended at once.
func (l *liveServer) linger(ctx context.Context) {
	if l == nil {
		return
	}
	wait := l.flags.linger
	if !l.flags.lingerGiven() && l.Asked() {
		wait = defaultLinger
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

func (l *liveServer) close() {
	if l != nil {
		l.Close(time.Second)
	}
}
