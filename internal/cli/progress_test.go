package cli

import (
	"testing"
	"time"
)

func TestTheBar(t *testing.T) {
	half := stage{verb: "copying", done: 500_000, total: 1_000_000, dirty: 3, took: 4 * time.Second}
	for _, c := range []struct {
		stage stage
		width int
		want  string
	}{
		{half, 100, "copying [============>           ] 50%  500,000 rows  125,000/s  4s left  3 dirty"},
		{half, 30, "copying 50%  500,000 rows  125"},
		{stage{verb: "copying", done: 2000, total: 10, took: time.Second}, 100, "copying 2,000 rows  2,000/s"},
	} {
		if got := c.stage.bar(c.width); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestDataCannotCommandTheTerminal(t *testing.T) {
	if got, want := printable("é\x1b[2J\nVERIFIED"), `é\x1b[2J\nVERIFIED`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
