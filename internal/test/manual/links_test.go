package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../../..")

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	pages := append(filesUnder(t, "docs", ".md"), "README.md", "CONTRIBUTING.md")
	for _, page := range pages {
		text := codeSpan.ReplaceAllString(prose(t, page), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			checkLink(t, page, match[1])
		}
	}
}

func checkLink(t *testing.T, page, address string) {
	t.Helper()
	if strings.Contains(address, "://") {
		return
	}
	file, anchor, _ := strings.Cut(address, "#")
	target := page
	if file != "" {
		target = path.Join(path.Dir(page), file)
	}
	if _, err := fs.Stat(repository, target); err != nil {
		t.Errorf("%s links to %s, but there is no %s", page, address, target)
		return
	}
	if anchor != "" && !slices.Contains(anchorsOf(prose(t, target)), anchor) {
		t.Errorf("%s links to %s, but %s has no such heading", page, address, target)
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(text string) (anchors []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		name = strings.ReplaceAll(name, " ", "-")
		anchor := name
		if seen[name] > 0 {
			anchor = fmt.Sprintf("%s-%d", name, seen[name])
		}
		seen[name]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	return fencedBlock.ReplaceAllString(read(t, page), "")
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func filesUnder(t *testing.T, folder, suffix string) (names []string) {
	t.Helper()
	err := fs.WalkDir(repository, folder, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}
