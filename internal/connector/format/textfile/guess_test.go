package textfile

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestGuessesDoNoDamage(t *testing.T) {
	for values, want := range map[string]record.Kind{
		"1;-20;0":                     record.Int,
		"1;2.5":                       record.Decimal,
		"9223372036854775808":         record.Decimal,
		"1.5E+03;2.5e-7":              record.Decimal,
		"TRUE;false":                  record.Bool,
		"2024-01-31;2024/02/01":       record.Date,
		"2024-01-31;2024-01-31T10:00": record.DateTime,
		"2024-01-31 10:00Z":           record.Instant,

		"1;01234":                            record.Text,
		"+49":                                record.Text,
		"-0":                                 record.Text,
		"1E5":                                record.Text,
		"12E3":                               record.Text,
		"1.":                                 record.Text,
		".5":                                 record.Text,
		" 1":                                 record.Text,
		"1,5":                                record.Text,
		"1;NaN":                              record.Text,
		"1;true":                             record.Text,
		"t":                                  record.Text,
		"10:30":                              record.Text,
		"01/02/2024":                         record.Text,
		"2024-02-30":                         record.Text,
		"2024-01-31;1":                       record.Text,
		"2024-01-31 10:00;2024-01-31 10:00Z": record.Text,
		"2024-01-31 10:00:00.123456789":      record.Text,
		strings.Repeat("9", 39):              record.Text,
	} {
		var g guess
		for value := range strings.SplitSeq(values, ";") {
			g.observe([]byte(value), 1)
		}
		if got := g.result().Kind; got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}
}
