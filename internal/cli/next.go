package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/audit"
)

// nextAfterMismatch returns the command that shows or repairs a mismatch's rows.
func (a *app) nextAfterMismatch(run *report.Document) string {
	if run.Checks != "" && run.JobFile != "" || a.command == "show" {
		return a.diffOfStoredRun(run)
	}
	command := retyped(diffArguments(a.args, a.command))
	switch c := run.Comparison; {
	case a.command != "diff":
		return command
	case !a.repairable:
	case c.NumMissing+c.NumChanged > 0 && run.Repair == nil:
		return command + " --repair"
	case c.NumExtra > 0 && !slices.Contains(a.args, "--delete-extra"):
		return command + " --repair --delete-extra"
	}
	return ""
}

// diffOfStoredRun has ... for the values of parameters, which the ledger does not keep.
func (a *app) diffOfStoredRun(run *report.Document) string {
	words := []string{"waybill", "diff", "FROM", "TO"}
	if run.JobFile != "" {
		words = []string{"waybill", "diff", run.JobFile}
		for _, name := range run.Parameters {
			if !slices.Contains(identityParameters, name) {
				words = append(words, "-p", name+"=...")
			}
		}
	}
	if run.Checks == "" { // a check of another run has an identity of its own
		identity := run.Identity
		if !run.SyncGiven() {
			identity.Sync = ""
		}
		words = append(words, identityFlags(identity)...)
	}
	for i, word := range words {
		words[i] = humanize.ShellWord(word)
	}
	return strings.Join(words, " ") + a.ledgerFlag()
}

// withJobToRunFirst adds the job's own command to the error of a repair that must wait for it.
func (a *app) withJobToRunFirst(err error, fromAndTo bool) error {
	first, ok := errors.AsType[*audit.RunFirstError](err)
	if !ok {
		return err
	}
	command := "run"
	if fromAndTo {
		command = "copy"
	}
	args := argumentsFor(command, a.args, a.command)
	flags := identityFlags(first.Identity)
	for pair := range slices.Chunk(flags, 2) {
		if !slices.Contains(args, pair[0]) {
			args = append(args, pair...)
		}
	}
	return fmt.Errorf("%w\nRun the job first:\n  %s", err, retyped(args))
}
