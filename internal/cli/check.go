package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
)

// A checkResult is the output of check --json.
type checkResult struct {
	OK       bool     `json:"ok"`
	Dialect  string   `json:"dialect"`
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
}

func (a *app) checkCommand() *cobra.Command {
	var reading jobFlags
	var offline bool
	cmd := &cobra.Command{
		Use:   "check JOB",
		Short: "Say whether a job would run, without changing anything",
		Long: `Read a job, connect to its source and target, and check its tables and columns.

The exit code is 0 if the job would run, 1 if the source or the target cannot be reached,
and 2 if the job is invalid or unsupported.`,
		Example: `  waybill check orders.json -p day=2026-03-01
  for job in jobs/*.json; do waybill check --offline "$job"; done`,
		Args: arguments("JOB"),
		RunE: action(func(ctx context.Context, args []string) error {
			j, global, err := a.loadJob(ctx, args[0], &reading)
			if err != nil {
				return a.reportCheck(&job.Job{}, err, offline)
			}
			return a.check(params.NewContext(ctx, global), j, offline)
		}),
	}
	reading.register(cmd)
	cmd.Flags().BoolVar(&offline, "offline", false, "check the file only, and connect to nothing")
	return cmd
}

func (a *app) check(ctx context.Context, j *job.Job, offline bool) error {
	var err error
	if !offline {
		err = pipeline.Check(ctx, j, a.log)
		if errors.Is(err, connector.ErrNoTable) {
			err = usageError{err}
		}
	}
	return a.reportCheck(j, err, offline)
}

func (a *app) reportCheck(j *job.Job, failure error, offline bool) error {
	switch {
	case a.json:
		result := checkResult{OK: failure == nil, Dialect: string(j.Dialect), Errors: []string{}, Warnings: []string{}}
		if failure != nil {
			result.Errors = strings.Split(a.secrets.Scrub(failure.Error()), "\n")
		}
		for _, warning := range j.Warnings {
			result.Warnings = append(result.Warnings, a.secrets.Scrub(warning))
		}
		return errors.Join(failure, a.printJSON(result))
	case failure != nil:
	case offline:
		fmt.Fprintf(a.text(), "%s is a valid %s job; its source and target were not checked\n", printable(j.Path), j.Dialect)
	default:
		fmt.Fprintf(a.text(), "%s would run\n", printable(j.Path))
	}
	return failure
}
