package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger/advice"
)

// typed returns the command that repeats a command line, whose words are separated by |.
func typed(t *testing.T, line string) advice.Command {
	t.Helper()
	t.Setenv("WAYBILL_LEDGER", "")
	t.Setenv("WAYBILL_SERVER", "")
	a := &app{secrets: new(secret.Scrubber)}
	a.secrets.Add("known-secret")
	root := a.rootCommand()
	args, err := a.translate(root, strings.Split(line, "|"))
	if err == nil {
		a.command, args, err = root.Find(args)
	}
	if err == nil {
		err = a.command.ParseFlags(args)
	}
	if err != nil {
		t.Fatal(err)
	}
	a.arguments = a.command.Flags().Args()
	command, _ := advice.Repeat(a.invocation())
	return command
}

func TestACommandLineIsKeptWithoutItsSecrets(t *testing.T) {
	for line, want := range map[string]string{
		"run|my job.json|--fresh|--sync|it's":            `run 'my job.json' --sync 'it'\''s'`,
		"run|j|-p|pw=hunter|--param=pw=hunter|-pdb=hunt": `run j -p db="${PARAM_db?}" -p pw="${PARAM_pw?}"`,
		"j.json|-p|-Dpw=hunter|-taskId|t":                `run j.json -p pw="${PARAM_pw?}" --dialect datax --task-id t`,
		"run|https://host/j?x=hunter":                    `run "${JOB_FILE?}"`,
		"copy|a|postgres://etl:hun@ter@db/shop":          `copy a postgres://etl:"${TO_PASSWORD?}"@db/shop`,
		"copy|a|postgres://etl:hun/ter@db/shop":          `copy a "${TO?}"`,
		"copy|a|jdbc:mysql://db/s?password=hunter&a":     `copy a 'jdbc:mysql://db/s?password='"${TO_PASSWORD?}"'&a'`,
		"copy|a|postgres://db/s?password=hun;ter":        `copy a 'postgres://db/s?password='"${TO_PASSWORD?}"`,
		"copy|a|postgres://db/s?%70assword=hunter":       `copy a "${TO?}"`,
		"copy|a|host=db password=hunter":                 `copy a "${TO?}"`,
		"copy|a|etl:hunter@tcp(db)/shop":                 `copy a "${TO?}"`,
		"copy|a|@dw|--where|key = 'known-secret'":        `copy a @dw --where "${WHERE?}"`,
		"copy|a|b|--where|at > '9:00' AND to = 'a@b'":    `copy a b --where 'at > '\''9:00'\'' AND to = '\''a@b'\'''`,
		`copy|a|b|--columns|"x,y",z|--header|--null|`:    `copy a b --columns '"x,y",z' --null '' --header`,

		`-job|j|-jobid|n|-confProp|{"chunjun.dirty-data.max-rows": 5}`: `run j --dialect chunjun --error-limit 4 --sync n`,
	} {
		if got := typed(t, line).Step("").Command; got != "waybill "+want {
			t.Errorf("got  %s\nwant waybill %s", got, want)
		}
	}
}

func TestADiffIsAboutTheSameJob(t *testing.T) {
	for line, want := range map[string]string{
		"run|j|--task-id|t|--commit-rows|5|--strict|--error-limit|3|--temporal|host:1": "diff j --task-id t",
		"copy|a|b|--table|x|--table|y|--no-header|--verify|counts|--mode|upsert":       "diff a b --table x --table y --no-header",
		"diff|j|--repair|--dry-run|--key|id|--csv":                                     "diff j --key id",
	} {
		if got := typed(t, line).As("diff").Step("").Command; got != "waybill "+want {
			t.Errorf("got  %s\nwant waybill %s", got, want)
		}
	}
}

// A flag that is added to a command must be added to the advice too, or listed here.
func TestEveryFlagOfAJobIsRepeated(t *testing.T) {
	onlyOnce := strings.Fields("after resume fresh dry-run listen linger run job repair delete-extra csv limit")
	commands := map[string][]string{"run": {"j"}, "copy": {"a", "b"}, "verify": {"a", "b"}, "diff": {"a", "b"}}
	for name, arguments := range commands {
		command, _, _ := new(app).rootCommand().Find([]string{name})
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			given := []report.Flag{{Name: flag.Name, Value: "true"}}
			want := "--" + flag.Name
			if flag.NoOptDefVal == "" {
				want += " true"
			}
			repeated := slices.ContainsFunc([][]string{arguments, {"j"}}, func(arguments []string) bool {
				again, _ := advice.Repeat(&report.Invocation{Command: name, Arguments: arguments, Flags: given})
				return strings.HasSuffix(again.Step("").Command, want) || flag.Name == "param" && again.Value("param") != ""
			})
			// A check writes nothing, so its report is not sent again to whoever waits for the job's.
			unwanted := slices.Contains(onlyOnce, flag.Name) || flag.Name == "report-path" && command.Flag("strict") == nil
			if repeated == unwanted {
				t.Errorf("%s --%s is repeated: %t", name, flag.Name, repeated)
			}
		})
	}
}
