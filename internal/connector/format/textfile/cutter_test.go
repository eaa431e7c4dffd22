package textfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/test/property"
)

func TestPiecesHaveTheRowsAndLinesOfTheWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	parts := rapid.SampledFrom([]string{
		"a", "some longer text", ",", ",", "\n", "\n", "\r\n", "\r", ",\"two\nlines\",", `,"""",`, `5" nail`,
		"\n#it's \"\n", "\\\n", " ",
	})
	property.Check(t, func(t *rapid.T) {
		content := rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark") +
			strings.Join(rapid.SliceOfN(parts, 0, 80).Draw(t, "parts"), "")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		file := &sourceFile{
			File:      store.File{Store: store.Local{}, Path: path, Size: int64(len(content))},
			skipLines: rapid.IntRange(0, 2).Draw(t, "lines to skip"),
		}
		s := &Reader{options: format.ReadOptions{
			Header: rapid.Bool().Draw(t, "header"), Comment: rapid.SampledFrom([]byte{0, '#'}).Draw(t, "comment"),
			Format: format.Text{
				Delimiter: ",",
				Quote:     rapid.SampledFrom([]byte{0, '"'}).Draw(t, "quote"),
				Backslash: rapid.Bool().Draw(t, "backslash"),
			},
		}}
		var want, got []string
		into := func(rows *[]string) func(*scanner) (bool, error) {
			return func(row *scanner) (bool, error) {
				*rows = append(*rows, fmt.Sprintf("%d %q", row.line, row.strings()))
				return true, nil
			}
		}
		wantErr := eachText(t.Context(), file.File, &s.options.Format, func(in text) error {
			return s.eachRow(s.newScanner(in, file), file, into(&want))
		})
		c := &cutter{reader: s, file: file, pieces: rapid.IntRange(2, 12).Draw(t, "pieces")}
		var err error
		var end int64
		for piece := 0; piece < c.pieces && err == nil; piece++ {
			var covered connector.Extent
			covered, err = c.read(t.Context(), piece, into(&got))
			if err == nil && covered.From != end {
				t.Fatalf("%q: piece %d starts at %d, and the last ended at %d", content, piece, covered.From, end)
			}
			end = covered.To
		}
		if err == nil && end != file.Size {
			t.Fatalf("%q: the pieces end at %d", content, end)
		}
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("%q\n got %s, %v\nwant %s, %v", content, got, err, want, wantErr)
		}
	})
}

func TestAByteSetFindsTheFirstMember(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		some := rapid.SampledFrom([]byte{0, 1, ',', '-', 'a', 'b', 'c', 'd', 0x7f, 0x80, 0x81, 0xac, 0xff})
		members := rapid.SliceOfN(some, 1, 5).Draw(t, "members")
		text := rapid.SliceOfN(some, 0, 30).Draw(t, "text")
		set := newByteSet(members...)
		want := slices.IndexFunc(append(text, members[0]), func(c byte) bool { return slices.Contains(members, c) })
		if got := set.index(text, 0); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}
