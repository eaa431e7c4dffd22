package logs

import (
	"log/slog"
	"strings"
	"testing"
)

type changing struct{ value string }

func (c *changing) LogValue() slog.Value { return slog.StringValue(c.value) }

func TestEachRecordHasTheCurrentValueOfAnAttribute(t *testing.T) {
	var out strings.Builder
	id := &changing{"first"}
	log := New(slog.NewTextHandler(&out, nil)).With(Run, id)
	log.Info("one")
	id.value = "second"
	log.Info("two", Split, 3)
	for _, want := range []string{"msg=one run=first\n", "msg=two run=second split=3\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from %q", want, out.String())
		}
	}
}
