package cli

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/ledger"
)

// release is set by scripts/release.
var release string

// version is otherwise what Go makes of the module's tag or commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version, "(devel)")
	}
	return cmp.Or(release, "(devel)")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release, and the ledger format that it writes",
		Args:  arguments(),
		RunE: action(func(context.Context, []string) error {
			v := struct {
				Version      string `json:"version"`
				Go           string `json:"go"`
				Platform     string `json:"platform"`
				LedgerFormat int    `json:"ledgerFormat"`
			}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, ledger.Format}
			if a.json {
				return a.printJSON(v)
			}
			_, err := fmt.Fprintf(a.stdout, "waybill %s (%s, %s, ledger format %d)\n",
				v.Version, v.Go, v.Platform, v.LedgerFormat)
			return err
		}),
	}
}
