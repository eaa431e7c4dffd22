package textfile

import (
	"io"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestEscapesCountAsWhatTheyStandFor(t *testing.T) {
	for text, want := range map[string]int{`abc`: 3, `a""b`: 3, `\x00ff,`: 3, `\\x00ff"`: 3, `\u0001\n\\`: 3} {
		size := 0
		for rest := text; rest != ""; {
			spelled, meant := firstEscape([]byte(rest), '"')
			rest = rest[spelled:]
			size += meant
		}
		if size != want {
			t.Errorf("%s stands for %d bytes, want %d", text, size, want)
		}
	}
}

func TestALineOfHexMayBeLongerThanARow(t *testing.T) {
	const digits = record.MaxRowBytes + 1<<20
	in := io.MultiReader(strings.NewReader(`\x`), io.LimitReader(endless('f'), digits), strings.NewReader("\nnext\n"))
	rows := newScanner(in, &format.ReadOptions{Format: format.Text{Delimiter: ","}})
	for _, want := range []int{2 + digits, len("next")} {
		if err := rows.next(); err != nil || len(rows.fields[0].text) != want {
			t.Fatalf("the field of %d bytes was not read: %v", want, err)
		}
	}
}
