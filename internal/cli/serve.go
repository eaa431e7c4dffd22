package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/board/alert"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/server"
	"github.com/waybill-sync/waybill/internal/server/api"
	"github.com/waybill-sync/waybill/internal/server/flink"
	"github.com/waybill-sync/waybill/internal/server/web"
)

// stopPatience is how long a server that is stopping waits for the requests under way.
const stopPatience = 10 * time.Second

type serveFlags struct {
	access          accessFlags
	options         server.Options
	webhook         webhookFlags
	zone, publicURL string
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Start a server that receives reports and shows whether every job delivered",
		Long: `Serve the ledger: web pages, the HTTP API, Flink's routes and metrics.

WAYBILL_READ_TOKEN may only read, WAYBILL_REPORT_TOKEN may only report, and WAYBILL_TOKEN may do
everything. With any of them set, every route but /healthz needs a token. With none, only this
machine is served.`,
		Example: `  waybill serve
  WAYBILL_TOKEN=... waybill serve --listen :8443 --tls-cert cert.pem --tls-key key.pem --ledger postgres://waybill@db/ops`,
		Args: arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			webhook, err := f.webhook.parse(a.secrets)
			switch {
			case err != nil:
				return usageError{err}
			case (f.options.CertFile == "") != (f.options.KeyFile == ""):
				return usageError{errors.New("give both --tls-cert and --tls-key")}
			}
			return a.withCalendar(ctx, f.zone, func(calendar board.Calendar) error { return a.serve(ctx, &f, calendar, webhook) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.options.Address, "listen", ":8080",
		"the `address` to serve on; other machines are served only if a token is set")
	f.access.register(cmd)
	flags.StringVar(&f.options.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&f.options.KeyFile, "tls-key", "", "the certificate's key, in a PEM `file`")
	f.webhook.register(cmd)
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` at which people reach this server, for links in alerts")
	zoneFlag(cmd, &f.zone)
	return cmd
}

func (a *app) serve(ctx context.Context, f *serveFlags, calendar board.Calendar, webhook *outbox.Webhook) error {
	calendar.Ledger.Share()
	options, mux, news := f.options, http.NewServeMux(), make(chan struct{}, 1)
	options.Log = a.log
	if err := a.guard(&options, &f.access, mux); err != nil {
		return err
	}

	routes := &api.API{Calendar: calendar, Log: a.log, Received: func() {
		select {
		case news <- struct{}{}:
		default:
		}
	}}
	routes.Register(mux)
	pages := web.New(calendar, advice.Site{Ledger: a.hideSecrets(a.ledgerAddress()), Guarded: options.Tokens.Any()}, a.log)
	pages.Register(mux, flink.NewHandler(calendar.Ledger))
	options.Browsers = &server.Browsers{Pages: pages, Sessions: calendar.Ledger}
	options.Around = routes.Observe(mux)

	s, err := server.Start(ctx, options, mux)
	if err != nil {
		return usageError{err}
	}
	defer s.Close(stopPatience)
	if err := a.announce(s, calendar.Ledger); err != nil {
		return err
	}
	if webhook != nil {
		watcher := &alert.Watcher{Calendar: calendar, PublicURL: strings.TrimRight(f.publicURL, "/")}
		watcher.Run(ctx, &outbox.Sender{Ledger: calendar.Ledger, Secrets: a.secrets, Log: a.log}, webhook, news)
	}
	<-ctx.Done()
	return nil
}

func (a *app) announce(s *server.Server, l *ledger.Ledger) error {
	a.log.Info(fmt.Sprintf("serving the ledger %s at %s", l.Path(), s.URL()))
	if !a.json {
		return nil
	}
	return a.printJSON(struct {
		URL string `json:"url"`
	}{s.URL()})
}
