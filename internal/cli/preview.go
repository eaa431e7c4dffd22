package cli

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
)

// preview prints what a copy would do as a script of SQL, in which all else is a comment.
func (a *app) preview(ctx context.Context, j *job.Job, f *runFlags) error {
	runner, err := a.newRunner(j, params.Set{}, f)
	if err != nil {
		return usageError{err}
	}
	preview, err := runner.Preview(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(preview)
	}
	for _, table := range preview.Tables {
		fmt.Fprintln(a.stdout, printable(fmt.Sprintf("-- %s: %s to %s", table.Action, table.Source, table.Target)))
	}
	for _, statement := range preview.Statements {
		fmt.Fprintf(a.stdout, "%s;\n", statement)
	}
	for _, o := range preview.NotCopied {
		fmt.Fprintln(a.stdout, printable(fmt.Sprintf("-- not copied: the %s %s, as %s", o.Kind, o.Name, o.Reason)))
	}
	a.log.Info("nothing was changed, as --dry-run was given")
	return nil
}
