package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

var keys = config.Keys{
	{Name: "host", Required: true},
	{Name: "port", Default: "21"},
	{Name: "passive", Default: "true"},
	{Name: "keyFile"},
	{Name: "bufferSize", Ignored: true},
}

func read(t *testing.T, text string) config.Node {
	t.Helper()
	json, err := loosejson.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return (&config.File{Name: "job.json"}).Root(json, keys)
}

func TestAMissingOrEmptyKeyHasItsDeclaredDefault(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                            "21 true",
		`{port: "", passive: " "}`:      "21 true",
		`{port: null, passive: []}`:     "21 true",
		`{port: ["22"], passive: "no"}`: "22 false",
	} {
		n := read(t, text)
		if got := fmt.Sprint(n.Get("port").Within(1, 99), n.Get("passive").Bool()); got != want || n.File.Err() != nil {
			t.Errorf("%s gives %s, %v; want %s", text, got, n.File.Err(), want)
		}
	}
}

func TestAMissingRequiredKeyIsOneFaultHoweverOftenItIsRead(t *testing.T) {
	n := read(t, `{}`)
	n.Get("host")
	n.Get("host").Required()
	if got := fmt.Sprint(n.File.Err()); got != "job.json:1: host: is required" {
		t.Errorf("got %s", got)
	}
}

func TestReadingAKeyThatIsNotDeclaredIsAFault(t *testing.T) {
	n := read(t, `{}`)
	n.Get("colour")
	if got := fmt.Sprint(n.File.Err()); !strings.Contains(got, "colour here without declaring it") {
		t.Errorf("got %s", got)
	}
}

func TestOnlyKeysThatAreNeitherReadNorIgnoredGetAWarning(t *testing.T) {
	n := read(t, `{host: "h", Host: "h", keyFile: "k", bufferSize: 1, colour: "red"}`)
	n.Get("host")
	want := []string{
		`job.json:1: Host: unknown key, which has no effect; did you mean "host"?`,
		"job.json:1: keyFile: has no effect in this job",
		"job.json:1: colour: unknown key, which has no effect",
	}
	if got := n.File.Warnings(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
