package launcher_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/jobfile/launcher"
)

func own(name string) (known, takesValue bool) {
	return name == "json" || name == "ledger", name == "ledger"
}

// Arguments are separated by | here.
func TestLines(t *testing.T) {
	for line, want := range map[string]string{
		"j.json":                                           " j.json map[] map[] []",
		"--ledger|l.db|j.json|--json|-p|a=1":               " j.json map[a:1] map[] [--ledger l.db --json]",
		"-p|-Da=1 -Db='x y' -Dc=$(id)|j.json":              "DataX j.json map[a:1 b:x y c:$(id)] map[] []",
		"-p-Da=x=y|--jvm=-Xmx1g -Db=2|-d|j.json":           "DataX j.json map[a:x=y b:2] map[] []",
		"--params=-Da=1|--loglevel|debug|-appId|7|j.json":  "DataX j.json map[a:1] map[appId:7] [--log-level debug]",
		"-job|j.json|-p|a=x=y,ids=1,2,b=|-monitor|-appId|": "FlinkX j.json map[a:x=y b: ids:1,2] map[job:j.json] []",
		"-job|j.json|-site|x":                              "FlinkX j.json map[] map[job:j.json site:x] []",
		"-mode|yarn-per-job|-job|j.json|-p|a = 1":          "ChunJun j.json map[a:1] map[job:j.json mode:yarn-per-job] []",
		"-job|j.json|-p|%7B%22a%22%3A1%7D":                 "ChunJun j.json map[a:1] map[job:j.json] []",

		"-job|j.json|-s|/savepoints/1":                                     "savepoint",
		"-job|j.json|-confProp|{'chunjun.dirty-data.output-type': 'jdbc'}": "output-type jdbc is not supported",
		"-p|-Da=x y|j.json":                                                "needs quotes",
		"-p|-Da=1|-Db=2|j.json":                                            "unknown flag -Db",
		"-job|j.json|--dry-run":                                            "unknown flag --dry-run",
		"-job|j.json|-p|a=1,":                                              "FlinkX j.json map[a:1] map[job:j.json] []",
		"-mode|local":                                                      "no job file",
	} {
		args := strings.Split(line, "|")
		if !launcher.Detect(args, own, func(string) bool { return false }) {
			t.Errorf("%s is not detected", line)
		}
		l, err := launcher.Parse(args, own)
		if got := fmt.Sprintf("%s %s %v %v %v", l.Dialect, l.Job, l.Variables, l.Parameters, l.Own); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %s, %v\nwant %s", line, got, err, want)
		}
	}
	for _, line := range []string{"run|j.json", "--ledger|l.db|run", "--json|-v|run", "--help", "rnu"} {
		if launcher.Detect(strings.Split(line, "|"), own, func(word string) bool { return word == "run" }) {
			t.Errorf("%s is taken for a peer's", line)
		}
	}
}
