package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/jobfile/launcher"
)

// notRepeated are the flags that say what one command is to do or print, and not which job it is about.
var notRepeated = []string{"json", "csv", "repair", "dry-run", "report-path"}

// diffArguments makes diff's arguments of another command's, or of a peer's command line.
func diffArguments(args []string, command string) []string {
	return argumentsFor("diff", args, command)
}

// argumentsFor makes one command's arguments of another's, and keeps the flags that both have.
func argumentsFor(wanted string, args []string, command string) []string {
	root := new(app).rootCommand()
	if isPeerLine(root, args) {
		args = runArgumentsOf(root, args)
	}
	var kept []string
	for i := 0; i < len(args); i++ {
		word := args[i]
		switch {
		case word == "--": // which would make an argument of any flag that is added
			continue
		case word == command && !slices.Contains(kept, wanted):
			kept = append(kept, wanted)
			continue
		case !strings.HasPrefix(word, "-") || word == "-":
			kept = append(kept, word)
			continue
		}
		flag, value, glued := flagIn(root, command, word)
		start := i
		if flag != nil && flag.NoOptDefVal == "" && !glued && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch {
		case flag == nil || slices.Contains(notRepeated, flag.Name):
		case flag.Name == "job": // verify's way to give the job file
			kept = append(kept, value)
		case lookUpFlag(root, wanted, flag.Name) != nil:
			kept = append(kept, args[start:i+1]...)
		}
	}
	return kept
}

// flagIn returns the flag that a word is for a command, or nil, and any value that is glued to it.
func flagIn(root *cobra.Command, command, word string) (_ *pflag.Flag, value string, glued bool) {
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, value, glued := strings.Cut(long, "=")
		return lookUpFlag(root, command, name), value, glued
	}
	letter, value := word[1:2], word[2:]
	flag := cmp.Or(flagsOf(root, command).ShorthandLookup(letter), root.PersistentFlags().ShorthandLookup(letter))
	return flag, value, value != ""
}

func lookUpFlag(root *cobra.Command, command, name string) *pflag.Flag {
	return cmp.Or(flagsOf(root, command).Lookup(name), root.PersistentFlags().Lookup(name))
}

func flagsOf(root *cobra.Command, command string) *pflag.FlagSet {
	for _, cmd := range root.Commands() {
		if cmd.Name() == command {
			return cmd.Flags()
		}
	}
	return root.PersistentFlags()
}

// runFlagsOf tells a launcher which flags are those of `waybill run`.
func runFlagsOf(root *cobra.Command) launcher.OwnFlag {
	return func(name string) (known, takesValue bool) {
		flag := lookUpFlag(root, "run", name)
		return flag != nil, flag != nil && flag.NoOptDefVal == ""
	}
}

func isPeerLine(root *cobra.Command, args []string) bool {
	return launcher.Detect(args, runFlagsOf(root), func(word string) bool {
		return strings.HasPrefix(word, "__complete") ||
			slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == word })
	})
}

// runArgumentsOf spells a peer's command line as one of `waybill run` that is about the same job.
func runArgumentsOf(root *cobra.Command, args []string) []string {
	line, err := launcher.Parse(args, runFlagsOf(root))
	if err != nil {
		return args
	}
	words := []string{"run", line.Job}
	if line.Dialect != "" && line.Dialect != config.FlinkX { // FlinkX's flags may come with ChunJun's job
		words = append(words, "--dialect", strings.ToLower(string(line.Dialect)))
	}
	for _, name := range slices.Sorted(maps.Keys(line.Variables)) {
		words = append(words, "-p", name+"="+line.Variables[name])
	}
	identity := report.Identity{
		TaskID:       line.Parameters[params.TaskID],
		ScheduleTime: line.Parameters[params.ScheduleTime],
		Sync:         line.Parameters[params.Sync],
	}
	if line.Variables[params.Sync] == "" {
		identity.Sync = cmp.Or(identity.Sync, line.JobName)
	}
	return slices.Concat(words, identityFlags(identity), line.Own)
}

// identityFlags spells the parts of an identity that decide which job a command is about.
func identityFlags(identity report.Identity) (words []string) {
	if identity.TaskID != "" {
		words = append(words, "--task-id", identity.TaskID)
	}
	if identity.ScheduleTime != "" {
		words = append(words, "--schedule-time", identity.ScheduleTime)
	}
	if identity.Sync != "" {
		words = append(words, "--sync", identity.Sync)
	}
	return words
}
