package mysql

import "testing"

func TestJSONFromTheLogIsSpacedAsTheServerSpacesIt(t *testing.T) {
	for compact, want := range map[string]string{
		``:                             `null`,
		`{"a":[1,2],"b":{}}`:           `{"a": [1, 2], "b": {}}`,
		`["a,b:c","\",","\\",{"k":1}]`: `["a,b:c", "\",", "\\", {"k": 1}]`,
	} {
		if got := string(spacedJSON([]byte(compact))); got != want {
			t.Errorf("%s became %s", compact, got)
		}
	}
}

func TestLatin1IsWindows1252WithItsGapsFilled(t *testing.T) {
	if got, want := string(fromLatin1([]byte("a\x80\x81\xe9"))), "a€\u0081é"; got != want {
		t.Errorf("got %q; want %q", got, want)
	}
}
