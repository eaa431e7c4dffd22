package cli

import (
	"strings"
	"testing"
)

func TestDiffsArgumentsNameTheSameJob(t *testing.T) {
	for _, c := range []struct{ command, typed, want string }{
		{"run", "--ledger run run j.json --json --fresh -p a=1 -pb=2 -v", "--ledger run diff j.json -p a=1 -pb=2 -v"},
		{
			"run", "run j.json --task-id t --schedule-time=2026-03-01 --commit-rows 5 --strict",
			"diff j.json --task-id t --schedule-time=2026-03-01",
		},
		{"run", "run --temporal host:1 --temporal-tls j.json --report-path r --listen :1", "diff j.json"},
		{"copy", "copy a.csv b.db --table copy --no-header --verify counts", "diff a.csv b.db --table copy --no-header"},
		{"verify", "verify --run last --job j.json", "diff j.json"},
		{"diff", "diff j.json --repair --dry-run --key id --csv", "diff j.json --key id"},
		{"run", "j.json -p -Dday=1 -taskId t --ledger l.db", "diff j.json --dialect datax -p day=1 --task-id t --ledger l.db"},
		{
			"run", "-mode local -job j.json -jobid n -p a=1,b=2 -scheduleTime 20260301 -reportPath r",
			"diff j.json -p a=1 -p b=2 --schedule-time 20260301 --sync n",
		},
	} {
		if got := strings.Join(diffArguments(strings.Fields(c.typed), c.command), " "); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.typed, got, c.want)
		}
	}
}
