package all_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/all"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
)

func TestEveryConnectorDeclaresItsKeys(t *testing.T) {
	for _, c := range all.Connectors {
		connectortest.TestDeclarations(t, c)
	}
}

func TestNoTwoConnectorsShareAPluginOrAURL(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range all.Connectors {
		names := slices.Clone(c.URLs)
		for _, plugin := range c.Plugins {
			names = append(names, plugin.Names...)
		}
		for _, name := range names {
			if seen[name] || name != strings.ToLower(name) {
				t.Errorf("%s is taken, or is not in lower case", name)
			}
			seen[name] = true
		}
	}
}
