package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// variablePart stands for what differs each time that a message is shown.
const variablePart = "…"

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	texts := productTexts(t)
	headings := regexp.MustCompile(`(?m)^### (.*)$`).FindAllStringSubmatch(prose(t, "docs/troubleshooting.md"), -1)
	if len(headings) == 0 {
		t.Fatal("docs/troubleshooting.md has no third-level headings, which are its messages")
	}
	for _, match := range headings {
		message := strings.Trim(match[1], "`")
		pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(message), variablePart, ".+"))
		if !slices.ContainsFunc(texts, pattern.MatchString) {
			t.Errorf("docs/troubleshooting.md quotes a message that is not in the source: %s", message)
		}
	}
}

// productTexts returns the strings in the source of the product, which leaves out its tests.
func productTexts(t *testing.T) (texts []string) {
	t.Helper()
	for _, name := range filesUnder(t, "internal", ".go") {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/test/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if text := textOf(node); text != variablePart {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// textOf joins the strings that an expression adds together. Anything else in it is a variable part.
func textOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		if node.Op == token.ADD {
			return textOf(node.X) + textOf(node.Y)
		}
	case *ast.BasicLit:
		if text, err := strconv.Unquote(node.Value); err == nil {
			return text
		}
	}
	return variablePart
}
