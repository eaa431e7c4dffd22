package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/schedule"
)

func (a *app) pruneCommand() *cobra.Command {
	var runs, dirty schedule.Duration
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old runs and dirty rows from the ledger",
		Long: `Delete old runs and dirty rows from the ledger. A run that can still be resumed is kept, and so are
positions, expectations and reports that have not been delivered.

The ledger no longer knows of a pruned run, so its command would copy its rows again.`,
		Example: "  waybill prune --older-than 400d --dirty-older-than 30d --dry-run",
		Args:    arguments(),
	}
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		before := func(flag string, age schedule.Duration) (t time.Time) {
			if cmd.Flags().Changed(flag) {
				t = time.Now().Add(-age.Duration)
			}
			return t
		}
		runsBefore, dirtyBefore := before("older-than", runs), before("dirty-older-than", dirty)
		if runsBefore.IsZero() && dirtyBefore.IsZero() {
			return usageError{errors.New("give --older-than, --dirty-older-than or both, like 90d")}
		}
		return a.withLedger(ctx, func(l *ledger.Ledger) error {
			switch pruned, err := l.Prune(ctx, runsBefore, dirtyBefore, dryRun); {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(pruned)
			default:
				verb := map[bool]string{false: "deleted", true: "to delete"}[dryRun]
				_, err = fmt.Fprintf(a.stdout, "runs %s: %s\ndirty rows %[1]s: %[3]s\n",
					verb, humanize.Count(pruned.Runs), humanize.Count(pruned.DirtyRows))
				return err
			}
		})
	})
	cmd.Flags().Var(&runs, "older-than", "delete runs above this `age`, such as 400d, with their dirty rows")
	cmd.Flags().Var(&dirty, "dirty-older-than", "delete only the dirty rows of runs above this `age`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count what would be deleted, and delete nothing")
	return cmd
}
