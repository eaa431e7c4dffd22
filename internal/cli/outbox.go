package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/server"
)

func serverFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "server", "",
		"report to the waybill server at this `URL`, with $WAYBILL_REPORT_TOKEN or else $WAYBILL_TOKEN "+
			"(default $WAYBILL_SERVER)")
}

// trusted takes the server from the command line or the environment, and never from a job or its parameters.
func (a *app) trusted(address string) (outbox.Server, error) {
	token := server.TokensFromEnv().ForReporting()
	return outbox.ParseServer(cmp.Or(address, os.Getenv("WAYBILL_SERVER")), string(token), a.secrets)
}

func (a *app) outboxCommand() *cobra.Command {
	var reportPath, serverURL string
	flush := &cobra.Command{
		Use:     "flush",
		Short:   "Send the reports that are waiting, now",
		Long:    "Send the reports that are waiting, as every run also does. It exits 1 if some still wait.",
		Example: "  waybill outbox flush",
		Args:    arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			known, err := outbox.ParseDestination(reportPath, a.secrets)
			trusted, serverErr := a.trusted(serverURL)
			err = cmp.Or(err, serverErr)
			if err != nil {
				return usageError{err}
			}
			return a.withLedger(ctx, func(l *ledger.Ledger) error {
				return a.flush(ctx, &outbox.Sender{
					Ledger:  l,
					Known:   known,
					Server:  trusted,
					Rekey:   true,
					Secrets: a.secrets,
					Log:     a.log,
				})
			})
		}),
	}
	flush.Flags().StringVar(&reportPath, "report-path", "",
		"the report's `URL`, needed again if it has a password, since that is never stored")
	serverFlag(flush, &serverURL)
	cmd := &cobra.Command{
		Use:   "outbox",
		Short: "Work with the reports that have not been delivered",
		Args:  cobra.NoArgs,
		RunE:  needsCommand,
	}
	cmd.AddCommand(flush)
	return cmd
}

func (a *app) flush(ctx context.Context, sender *outbox.Sender) error {
	round, err := sender.Drain(ctx, "", 0)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(round)
	} else {
		_, err = fmt.Fprintf(a.stdout, "%d sent, %d waiting\n", round.Sent, round.Waiting)
	}
	if err == nil && round.Waiting > 0 {
		return statusError(exitFailed)
	}
	return err
}
