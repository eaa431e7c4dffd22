package released

import (
	"slices"
	"testing"
)

func TestOnlyWhatIsAddedIsNoLoss(t *testing.T) {
	const old = `{"a": 1, "b": [{"c": "x"}]}`
	for now, want := range map[string][]string{
		`{"a": 1, "b": [{"c": "x", "d": 2}], "e": 3}`: nil,
		`{"A": 1, "b": [{"c": "x"}]}`:                 {".a was 1, and is <nil>"},
		`{"a": 1, "b": [{"c": "y"}]}`:                 {".b[0].c was x, and is y"},
		`{"a": 1}`:                                    {".b had 1 items, and has 0"},
	} {
		got := losses("", tree(t, []byte(old)), tree(t, []byte(now)))
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", now, got, want)
		}
	}
}
