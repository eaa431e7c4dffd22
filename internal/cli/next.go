package cli

import (
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/report"
	"github.com/waybill-sync/waybill/internal/spell"
)

// nextAfterMismatch returns the command that shows or mends a mismatch's rows.
func (a *app) nextAfterMismatch(run *report.Document) string {
	if run.Checks != "" && run.JobFile != "" || a.command == "show" || a.peer != nil {
		if run.JobFile == "" {
			return "waybill diff FROM TO"
		}
		words := []string{"waybill", "diff", spell.ShellWord(run.JobFile)}
		for _, name := range run.Parameters {
			if !slices.Contains(identityParameters, name) && (a.peer == nil || a.peer.Variables[name] != "") {
				words = append(words, "-p", spell.ShellWord(name+"=..."))
			}
		}
		return strings.Join(words, " ") + a.ledgerFlag()
	}
	command := retyped(diffArguments(a.args, a.command))
	switch c := run.Comparison; {
	case a.command != "diff":
		return command
	case c.NumMissing+c.NumChanged > 0 && run.Repair == nil:
		return command + " --repair"
	case c.NumExtra > 0 && !slices.Contains(a.args, "--delete-extra"):
		return command + " --repair --delete-extra"
	}
	return ""
}

// diffArguments makes diff's arguments of another command's.
func diffArguments(args []string, command string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch flag, _, glued := strings.Cut(args[i], "="); {
		case args[i] == command:
			kept, command = append(kept, "diff"), ""
		case slices.Contains([]string{"--json", "--strict", "--repair", "--dry-run", "--csv", "--temporal-tls", "--shared-paths"}, flag):
		case slices.Contains([]string{"--verify", "--commit-rows", "--listen", "--linger", "--run", "--report-path"}, flag), strings.HasPrefix(flag, "--temporal"):
			if !glued {
				i++
			}
		default:
			kept = append(kept, args[i])
		}
	}
	return kept
}
