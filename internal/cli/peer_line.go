package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/jobfile/launcher"
)

// runFlagsOf tells a launcher which flags are those of `waybill run`.
func runFlagsOf(root *cobra.Command) launcher.OwnFlag {
	run, _, _ := root.Find([]string{"run"}) // it is always there
	return func(name string) (known, takesValue bool) {
		flag := cmp.Or(run.Flags().Lookup(name), root.PersistentFlags().Lookup(name))
		return flag != nil, flag != nil && flag.NoOptDefVal == ""
	}
}

func isPeerLine(root *cobra.Command, args []string) bool {
	return launcher.Detect(args, runFlagsOf(root), func(word string) bool {
		return strings.HasPrefix(word, "__complete") ||
			slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == word })
	})
}
