package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/server"
	"github.com/waybill-sync/waybill/internal/server/api"
)

// routeRights lists, by their patterns, the routes of waybill serve that need less than WAYBILL_TOKEN.
var routeRights = map[string]server.Right{
	"POST /api/v1/reports":           server.Report,
	"POST /api/v1/runs/{id}/details": server.Report,

	"GET /api/v1/runs":              server.Read,
	"GET /api/v1/runs/{id}":         server.Read,
	"GET /api/v1/runs/{id}/details": server.Read,
	"GET /api/v1/reconciliation":    server.Read,
	"GET /api/v1/problems":          server.Read,
	"GET /api/v1/expectations":      server.Read,
	"GET /api/v1/openapi.json":      server.Read,
	"GET /metrics":                  server.Read,
	"GET /api/":                     server.Read, // the reply that there is no such route

	"GET /{$}":                 server.Read,
	"GET /job":                 server.Read,
	"GET /table":               server.Read,
	"GET /search":              server.Read,
	"GET /runs/{id}":           server.Read,
	"GET /runs/{id}/dirty.csv": server.Read,
	"GET /":                    server.Read, // Flink's routes, and the reply that there is no such page
}

// accessFlags say who may use waybill serve, beyond what the tokens do.
type accessFlags struct {
	proxies []string
}

func (f *accessFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.proxies, "trusted-proxy", nil,
		"believe the X-Forwarded-For header from this `address` or network, such as 10.0.0.0/24; may be repeated")
}

// guard sets the options that say who may use the routes of a mux.
func (a *app) guard(options *server.Options, f *accessFlags, mux *http.ServeMux) error {
	proxies, err := server.ParseProxies(f.proxies)
	if err != nil {
		return usageError{fmt.Errorf("--trusted-proxy: %w", err)}
	}
	options.Proxies = proxies
	options.Tokens = a.serverTokens()
	options.Policy = server.ByRoute(mux, routeRights)
	options.Open = api.HealthPath
	return nil
}

// serverTokens returns the tokens that a server of this process takes.
func (a *app) serverTokens() server.Tokens {
	tokens := server.TokensFromEnv()
	tokens.Conceal(a.secrets)
	if tokens.Any() && tokens.Full == "" && tokens.Read == "" {
		a.log.Warn("only WAYBILL_REPORT_TOKEN is set, so no one can read what is served; set WAYBILL_READ_TOKEN too")
	}
	return tokens
}
