package jobfile

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job"
)

var update = flag.Bool("update", false, "rewrite the reference of keys")

const referencePage = "../../docs/reference/keys.md"

const referenceHead = `# Keys

This page lists every key of a job file. [Jobs](../guides/jobs.md) shows how a file is put together, and each
[connector's page](../connectors/README.md) says more about its keys. A key that waybill does not know gets a warning.

<!-- Generated from the code. To rewrite it: go test ./internal/jobfile -run KeyReference -update -->
`

func TestKeyReferenceIsUpToDate(t *testing.T) {
	want := keyReference()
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
		t.Errorf("%s differs from the declared keys; rewrite it with\n\tgo test ./internal/jobfile -run KeyReference -update",
			referencePage)
	}
}

func TestTheOutlineOfEveryPairOfPluginsIsAValidJob(t *testing.T) {
	for _, from := range plugins() {
		for _, to := range plugins() {
			if !reading.isIn(&from) || !writing.isIn(&to) {
				continue
			}
			text, err := Outline(from.Names[0]+"reader", to.Names[0]+"writer")
			if err != nil {
				t.Fatal(err)
			}
			if _, err := Parse("outline.json", []byte(text), job.Options{}, new(secret.Scrubber)); err != nil {
				t.Errorf("%v\n%s", err, text)
			}
		}
	}
}

// A section is the keys of some plugins.
type section struct {
	names []string
	table string
}

// keyReference gives plugins that have the same keys one section.
func keyReference() string {
	sections := []section{{names: []string{"The job"}, table: keyTable(rootKeys)}}
	for _, plugin := range plugins() {
		for _, e := range []end{reading, writing} {
			if !e.isIn(&plugin) {
				continue
			}
			table := keyTable(e.keysOf(&plugin))
			i := slices.IndexFunc(sections, func(s section) bool { return s.table == table })
			if i < 0 {
				i = len(sections)
				sections = append(sections, section{table: table})
			}
			for _, name := range plugin.Names {
				sections[i].names = append(sections[i].names, name+e[0])
			}
		}
	}
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, s := range sections {
		fmt.Fprintf(&page, "\n## %s\n\n%s", strings.Join(s.names, ", "), s.table)
	}
	return page.String()
}

func keyTable(keys config.Keys) string {
	var table strings.Builder
	table.WriteString("| Key | Default | Meaning |\n|---|---|---|\n")
	if ignored := writeKeys(&table, "", keys); ignored != nil {
		fmt.Fprintf(&table, "\nThese keys are accepted and have no effect: `%s`.\n", strings.Join(ignored, "`, `"))
	}
	return table.String()
}

func writeKeys(table io.Writer, prefix string, keys config.Keys) (ignored []string) {
	for _, key := range keys {
		name := prefix + key.Name
		if key.Ignored {
			ignored = append(ignored, name)
			continue
		}
		var given string
		switch {
		case key.Required:
			given = "required"
		case key.Default != "":
			given = "`" + key.Default + "`"
		}
		help := key.Help
		if key.Secret {
			help += " It is never shown or stored."
		}
		fmt.Fprintf(table, "| `%s` | %s | %s |\n", name, given, help)
		ignored = append(ignored, writeKeys(table, name+".", key.Keys)...)
	}
	return ignored
}
