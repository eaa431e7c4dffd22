package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/run/rerun"
)

// withAnswers adds the commands that answer a question.
func (a *app) withAnswers(question *rerun.QuestionError) error {
	command, resume := retyped(a.args), ""
	var hint string
	if strings.Contains(command, "...") {
		hint = "\nPut your values back in place of ..., which may be passwords."
	}
	if question.Resumable {
		resume = "\nTo go on from where it stopped:\n  " + command + " --resume"
	}
	if question.Repairable {
		resume = "\nTo write only the rows that are missing or differ:\n  " + retyped(diffArguments(a.args, a.command)) +
			" --repair"
	}
	if question.Sync != "" {
		resume = "\nTo go on from where it stopped:\n  " + command + " --sync " + humanize.ShellWord(question.Sync)
	}
	fresh := "To copy every row again, adding to those in the target unless you delete them first:"
	if question.Removes {
		fresh = "To run it all the same, and lose the rows that it removes:"
	}
	return fmt.Errorf("%w%s\n%s\n  %s --fresh%s", question, resume, fresh, command, hint)
}

var (
	// privateFlag finds the flags whose values may be passwords, with any value that is glued to one.
	privateFlag = regexp.MustCompile(`(?s)^(--?(?:params?|pj|p|jvm|j|confProp))(=.*|-D.*|[\w.-]+=.*)?$`)
	assignment  = regexp.MustCompile(`(?s)^(=?[\w.-]+=)[^,\s]*$`)
	urlSecret   = regexp.MustCompile(`(?is)(://[^:/]*:).*(@)|([?&;][\w-]*(?:pass|pwd|token|secret|key|sig)[\w-]*=)[^&;]*`)
)

func withoutSecrets(url string) string { return urlSecret.ReplaceAllString(url, "$1$3...$2") }

// hide keeps the name of one assignment, and nothing of anything else.
func hide(value string) string {
	if match := assignment.FindStringSubmatch(value); match != nil {
		return match[1] + "..."
	}
	return "..."
}

// retyped spells a command line for a shell, with ... in place of what must not be shown.
func retyped(args []string) string {
	words := []string{"waybill"}
	for i := 0; i < len(args); i++ {
		word := args[i]
		switch flag := privateFlag.FindStringSubmatch(word); {
		case slices.Contains([]string{"--resume", "--fresh"}, word):
			continue
		case flag != nil && flag[2] != "":
			word = flag[1] + hide(flag[2])
		case flag != nil && i+1 < len(args):
			i++
			words, word = append(words, word), hide(args[i])
		default:
			word = withoutSecrets(word)
		}
		words = append(words, humanize.ShellWord(word))
	}
	return strings.Join(words, " ")
}
