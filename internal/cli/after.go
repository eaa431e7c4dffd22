package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
)

func afterFlag(cmd *cobra.Command, run *string) {
	cmd.Flags().StringVar(run, "after", "",
		"follow up this `run` in its own folder, and do nothing unless the command is that run's and is still needed")
}

// checkAfter holds a command against the run that it follows up, before it reads or contacts anything else. So a command
// that was printed from a forged report does nothing. It gives the flag the run's whole id, and moves to the run's folder.
func (a *app) checkAfter(ctx context.Context, after *string) error {
	if *after == "" {
		return nil
	}
	a.ledgerPath = a.ledgerAddress()
	return a.withLedger(ctx, func(l *ledger.Ledger) error {
		run, err := l.Run(ctx, *after)
		if err != nil {
			return fmt.Errorf("--after: %w\nType the command where the job ran, with the job's ledger", err)
		}
		if why := a.differenceFrom(run, l); why != "" {
			return usageError{fmt.Errorf("--after %s: %s, so nothing was done", humanize.ShortID(run), why)}
		}
		*after = run.RunID
		if run.Invocation.Folder == "" {
			return nil
		}
		if err := os.Chdir(run.Invocation.Folder); err != nil {
			a.log.Warn(fmt.Sprintf("the command works in this folder, and not in the run's: %v", err))
		}
		return nil
	})
}

// differenceFrom says why the command does not follow up a run, or is empty.
func (a *app) differenceFrom(run *report.Document, l *ledger.Ledger) string {
	earlier, known := advice.Repeat(run.Invocation)
	typed, _ := advice.Repeat(a.invocation())
	// The command that started a run on workers keeps a copy of it.
	startedHere := run.Origin == "" || run.Workflow != "" && l.Local()
	server := a.command.Flag("server")
	switch {
	case !startedHere:
		return "this ledger has only that run's report; type the command where the job ran"
	case !known:
		return "that run's command is not on record"
	case !typed.Follows(earlier), server.Changed && typed.Value("server") != earlier.Value("server"):
		return "the command has other arguments or options than that run had"
	}
	return ""
}
