package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger"
)

func (a *app) positionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "positions", Short: "List how far each incremental job has read", Args: arguments(),
		Example: "  waybill positions\n  waybill positions reset orders",
		RunE: a.onPositions(func(_ context.Context, _ *ledger.Ledger, all []ledger.Position, _ []string) error {
			return a.writePositions(all)
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use: "reset JOB", Short: "Forget a job's position, so that its next run reads every row", Args: arguments("JOB"),
		Long: "Forget a job's position, so that its next run reads every row, " +
			"or starts at its startLocation.\n\nJOB is its ID or its SYNC, as `waybill positions` lists them.",
		RunE: a.onPositions(a.resetPosition),
	})
	return cmd
}

func (a *app) onPositions(
	work func(context.Context, *ledger.Ledger, []ledger.Position, []string) error,
) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		return a.withLedger(ctx, func(l *ledger.Ledger) error {
			all, err := l.Positions(ctx)
			if err != nil {
				return err
			}
			return work(ctx, l, all, args)
		})
	})
}

func (a *app) writePositions(positions []ledger.Position) error {
	if a.json {
		return a.printJSON(positions)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSYNC\tTASK\tCOLUMN\tPOSITION\tMOVED\tSOURCE")
	for _, p := range positions {
		fmt.Fprintf(table, "%.8s\t%s\t%s\t%s\t%s\t%s\t%s\n", p.ID, printable(p.Sync), printable(p.TaskID), printable(p.Column),
			printable(cmp.Or(p.Location, "none")), p.UpdatedAt.Local().Format(time.DateTime), printable(p.Source))
	}
	return table.Flush()
}

func (a *app) resetPosition(ctx context.Context, l *ledger.Ledger, all []ledger.Position, args []string) error {
	const shortestID = 6
	name := args[0]
	named := slices.DeleteFunc(all, func(p ledger.Position) bool {
		return p.Sync != name && (len(name) < shortestID || !strings.HasPrefix(p.ID, name))
	})
	switch {
	case len(named) == 0:
		return usageError{fmt.Errorf("the ledger %s has no position for %s; see `waybill positions`", l.Path(), name)}
	case slices.ContainsFunc(named, func(p ledger.Position) bool { return p.ID != named[0].ID }):
		return usageError{fmt.Errorf("several jobs are named %s; give the ID that `waybill positions` lists", name)}
	}
	if err := l.ResetPosition(ctx, named[0].ID); err != nil {
		return err
	}
	a.log.Info("these positions are forgotten; the rows that were copied stay in the target")
	return a.writePositions(named)
}
