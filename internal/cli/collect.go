package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
	"github.com/waybill-sync/waybill/internal/server/flink/collect"
)

func (a *app) collectCommand() *cobra.Command {
	var address, serverURL string
	var names map[string]string
	var once bool
	var every time.Duration
	cmd := &cobra.Command{
		Use:   "collect --flink URL",
		Short: "Record the jobs of a Flink cluster, once they have ended",
		Long: `Record each job of a Flink cluster that has ended, with its final accumulators, as a run. Of its
global job parameters only taskId, scheduleTime, sync and appId are kept.`,
		Example: `  waybill collect --flink http://jobmanager:8081 --once
  waybill collect --flink http://jobmanager:8081 --server https://waybill.example --name taskId=dag_task`,
		Args: arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			cluster, err := collect.ParseCluster(address, a.secrets)
			server, serverErr := a.trusted(serverURL)
			switch {
			case err != nil || serverErr != nil:
				return usageError{cmp.Or(err, serverErr)}
			case every < time.Second:
				return usageError{errors.New("--every must be at least 1s")}
			case slices.ContainsFunc(slices.Collect(maps.Keys(names)), func(part string) bool {
				return !slices.Contains(collect.Parts, part)
			}):
				return usageError{errors.New("--name takes one of " + strings.Join(collect.Parts, ", ") +
					", then = and a parameter's name")}
			case a.json && !once:
				return usageError{errors.New("--json needs --once")}
			}
			return a.withLedger(ctx, func(l *ledger.Ledger) error {
				c := &collect.Collector{
					Cluster:  cluster,
					Ledger:   l,
					ReportTo: server.And(outbox.Destination{}),
					Names:    names,
					Log:      a.log,
				}
				sender := &outbox.Sender{Ledger: l, Server: server, Secrets: a.secrets, Log: a.log}
				if once {
					return a.collect(ctx, c, sender, true)
				}
				return a.keepCollecting(ctx, c, sender, every)
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "flink", "", "the `URL` of the cluster's REST API")
	flags.BoolVar(&once, "once", false, "ask the cluster once, and exit")
	flags.DurationVar(&every, "every", 5*time.Second, "ask the cluster for ended jobs at this `interval`")
	flags.StringToStringVar(&names, "name", nil,
		"read taskId, scheduleTime, sync or appId from another job parameter, given as `field=parameter`")
	serverFlag(cmd, &serverURL)
	cobra.CheckErr(cmd.MarkFlagRequired("flink")) // it fails only for a flag that does not exist
	return cmd
}

func (a *app) keepCollecting(ctx context.Context, c *collect.Collector, sender *outbox.Sender, every time.Duration) error {
	a.log.Info(fmt.Sprintf("collecting from %s every %s", c.Cluster, every))
	for warned := ""; ; {
		var failure string
		if err := a.collect(ctx, c, sender, false); err != nil && ctx.Err() == nil {
			failure = err.Error()
			if failure != warned {
				a.log.Warn(failure + "; trying again")
			}
		}
		warned = failure
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}

func (a *app) collect(ctx context.Context, c *collect.Collector, sender *outbox.Sender, once bool) error {
	round, err := c.Collect(ctx)
	for _, run := range round.Runs {
		slot := board.Of(run)
		fmt.Fprintln(a.text(), printable(strings.Join(append([]string{
			fmt.Sprintf("%s  %s  %s: %s", humanize.Headline(run), humanize.ShortID(run), slot.Name(),
				humanize.Claim(run.Claim())),
		}, slot.Problems...), "; ")))
	}
	if len(c.ReportTo) > 0 {
		_, sendErr := sender.Drain(ctx, "", time.Minute)
		err = errors.Join(err, sendErr)
	}
	if !once || err != nil && len(round.Runs) == 0 {
		return err
	}
	a.log.Info(fmt.Sprintf("jobs recorded: %d; still running: %d", len(round.Runs), round.Running))
	if a.json {
		return errors.Join(err, a.printJSON(round.Runs))
	}
	return err
}
