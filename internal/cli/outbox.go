package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/outbox"
)

func (a *app) outboxCommand() *cobra.Command {
	var reportPath string
	flush := &cobra.Command{
		Use:     "flush",
		Short:   "Send the reports that are waiting, now",
		Long:    "Send the reports that are waiting, as every run also does. It exits 1 if some still wait.",
		Example: "  waybill outbox flush",
		Args:    arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			known, err := outbox.ParseDestination(reportPath, a.secrets)
			if err != nil {
				return usageError{err}
			}
			return a.withLedger(ctx, func(l *ledger.Ledger) error {
				return a.flush(ctx, &outbox.Courier{Ledger: l, Known: known, Rekey: true, Secrets: a.secrets, Log: a.log})
			})
		}),
	}
	flush.Flags().StringVar(&reportPath, "report-path", "", "the `URL` again, if it has a password, which is never stored")
	cmd := &cobra.Command{Use: "outbox", Short: "Work with the reports that have not been delivered", Args: cobra.NoArgs, RunE: needsCommand}
	cmd.AddCommand(flush)
	return cmd
}

func (a *app) flush(ctx context.Context, courier *outbox.Courier) error {
	round, err := courier.Drain(ctx, "", 0)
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
