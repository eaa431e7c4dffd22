package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
)

func (a *app) ackCommand() *cobra.Command {
	var request board.Request
	var server, zone string
	cmd := &cobra.Command{
		Use:   "ack [RUN] --note TEXT",
		Short: "Acknowledge a problem, so that it is no longer shown as open",
		Long: `Acknowledge the problem of a run, or name a missing run by its task and time.

RUN is a run's id, the start of one, or "last". The note is kept with the run.
Its status, and the exit code of reconcile for its day, stay as they are.`,
		Example: `  waybill ack 5c1f03ab --note "the three bad rows were test orders"
  waybill ack --task-id nightly --schedule-time 2026-03-01 --note "no data on a public holiday"`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeRun,
		RunE: action(func(ctx context.Context, args []string) error {
			if len(args) > 0 {
				request.RunID = args[0]
			}
			slot, err := a.acknowledge(ctx, &request, server, zone)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(slot)
			}
			fmt.Fprintf(a.text(), "Acknowledged: %s, %s, on the board of %s\n", printable(slot.Title()), slot.Status, slot.Date)
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Note, "note", "", "the `text` that says what was done, or why nothing need be")
	flags.StringVar(&request.TaskID, "task-id", "", "the `id` of the missing run's task")
	flags.StringVar(&request.Sync, "sync", "", "the missing run's `name` within its task, if several are missing")
	flags.StringVar(&request.ScheduleTime, "schedule-time", "",
		"the `time` at which the missing run was due, or its date if it was due once that day")
	flags.StringVar(&server, "server", "",
		"acknowledge it on the waybill server at this `URL`, with $WAYBILL_TOKEN (default $WAYBILL_SERVER, unless --ledger is given)")
	zoneFlag(cmd, &zone)
	return cmd
}

func (a *app) acknowledge(ctx context.Context, request *board.Request, server, zone string) (slot *board.Slot, err error) {
	if a.ledgerPath == "" {
		server = cmp.Or(server, os.Getenv("WAYBILL_SERVER"))
	}
	if server == "" {
		err = a.withCalendar(ctx, zone, func(calendar board.Calendar) error {
			slot, err = calendar.Acknowledge(ctx, request)
			return err
		})
		return slot, err
	}
	if request.RunID == "last" {
		return nil, usageError{errors.New(`on a server, "last" may be any job's run; give the run's id`)}
	}
	remote, err := outbox.ParseServer(server, os.Getenv("WAYBILL_TOKEN"), a.secrets)
	if err != nil {
		return nil, usageError{err}
	}
	return remote.Acknowledge(ctx, request)
}
