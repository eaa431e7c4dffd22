package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the command reference")

const referencePage = "../../docs/reference/commands.md"

const referenceHead = `# Commands

This page has the help of every command, which ` + "`waybill COMMAND --help`" + ` also prints. The
[glossary](../glossary.md) explains its terms.

<!-- Generated from the code. To rewrite it: go test ./internal/cli -run CommandReference -update -->
`

func TestCommandReferenceIsUpToDate(t *testing.T) {
	want := commandReference(new(app).rootCommand())
	if *update {
		if err := os.WriteFile(referencePage, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePage)
	if err != nil {
		t.Fatal(err)
	}
	if string(got) != want {
		t.Errorf("%s differs from the commands' help; rewrite it with\n"+
			"\tgo test ./internal/cli -run CommandReference -update", referencePage)
	}
}

func commandReference(root *cobra.Command) string {
	page := new(strings.Builder)
	page.WriteString(referenceHead)
	commands := documentedCommands(root)
	page.WriteString("\n| Command | What it does |\n|---|---|\n")
	for _, cmd := range commands[1:] {
		path := cmd.CommandPath()
		fmt.Fprintf(page, "| [`%s`](#%s) | %s |\n", path, strings.ReplaceAll(path, " ", "-"), markdownText(cmd.Short))
	}
	for _, cmd := range commands {
		writeCommand(page, cmd)
	}
	return page.String()
}

// documentedCommands returns a command and all below it. The help of each shell's completion is the library's
// own and is about the user's machine, so the page only points to it.
func documentedCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() && cmd.Name() != "completion" {
			commands = append(commands, documentedCommands(child)...)
		}
	}
	return commands
}

func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	description := strings.TrimSpace(cmd.Long)
	if description == "" {
		description = cmd.Short + "."
	}
	fmt.Fprintf(page, "\n## %s\n\n%s\n", cmd.CommandPath(), markdownText(description))
	usage := cmd.UseLine()
	if cmd.HasAvailableSubCommands() {
		usage = cmd.CommandPath() + " COMMAND"
	}
	fmt.Fprintf(page, "\nUsage: `%s`\n", usage)
	if cmd.Example != "" {
		example := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
		fmt.Fprintf(page, "\n```sh%s\n```\n", example)
	}
	if !cmd.HasAvailableLocalFlags() {
		return
	}
	if !cmd.HasParent() {
		page.WriteString("\nEvery command takes these flags:\n")
	}
	page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			page.WriteString(flagRow(f))
		}
	})
}

func flagRow(f *pflag.Flag) string {
	value, meaning := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		meaning += " (default `" + f.DefValue + "`)"
	}
	return fmt.Sprintf("| `%s` | %s |\n", name, markdownText(meaning))
}

// markdownText escapes what would end a table's cell or begin a formula.
func markdownText(text string) string {
	return strings.NewReplacer("|", `\|`, "$", `\$`).Replace(text)
}
