package record

import (
	"slices"
	"strings"
	"testing"
)

func TestCastsReadTextByItsNotation(t *testing.T) {
	dayFirst, err := ParseDateFormat("dd/MM/yyyy")
	if err != nil {
		t.Fatal(err)
	}
	var (
		commas = Type{Kind: Decimal, Notation: &Notation{DecimalMark: ','}}
		given  = Type{Kind: Decimal, Notation: &Notation{DecimalMark: ',', Given: true}}
		days   = Type{Kind: Date, Notation: &Notation{Date: dayFirst}}
		doubt  = Type{Kind: Text, Notation: &Notation{Date: dayFirst, DecimalMark: ',', Doubt: "is in doubt"}}
		file   = Type{Kind: Text, Traits: Spelled}
	)
	for _, c := range []struct {
		from, to   Type
		text, want string
	}{
		{commas, Type{Kind: Decimal}, "1.234", "1234"},
		{commas, Type{Kind: Float}, "1.234", "1234"},
		{commas, Type{Kind: Int}, "1.234.567", "1234567"},
		{commas, Type{Kind: Decimal}, "1.5", `"1.5" has a decimal point, in a column of decimal commas`},
		{commas, Type{Kind: Text}, "1.234,5", "1.234,5"},
		{commas, file, "1.234,5", "1.234,5"},
		{given, Type{Kind: Text}, "1.234,5", "1.234,5"},
		{given, file, "1.234,5", "1234.5"},
		{days, Type{Kind: DateTime}, "01/02/2024 1:30 PM", "2024-02-01 13:30:00"},
		{days, Type{Kind: Date}, "2024-01-02", "2024-01-02"},
		{days, Type{Kind: Text}, "01/02/2024", "01/02/2024"},
		{doubt, Type{Kind: Date}, "01/02/2024", `"01/02/2024" is in doubt`},
		{doubt, Type{Kind: Decimal}, "1.234", `"1.234" is in doubt`},
		{doubt, Type{Kind: Any, Traits: ViaFloat}, "1.234", `"1.234" is in doubt`},
		{doubt, Type{Kind: Decimal}, "12", "12"},
	} {
		cast, v := NewCast(c.from, Column{Type: c.to}, CastOptions{}), TextValue([]byte(c.text))
		out, _, err := cast.Apply(v)
		got := out.String()
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.text, c.to.Kind, got, c.want)
		}

		in := NewBatch(1)
		in.Append(v)
		batch, inexact := NewBatchCast([]*Cast{cast}).Apply(in, NewBatch(1), nil)
		if inexact[0] != (err != nil) || err == nil && batch.Value(0, 0).String() != c.want {
			t.Errorf("%s as %s in a batch: got %s, want %s", c.text, c.to.Kind, batch.Value(0, 0), c.want)
		}
	}
}

func TestFittedNamesAreShortAndDoNotDependOnTheirOrder(t *testing.T) {
	const most = 20
	names := []string{"id", "how happy are you with the food", "how happy are you with the room", "订单的收货人的详细地址", "exactly nineteen by then"}
	fitted := FitNames(names, most)
	if fitted[0] != "id" || fitted[1] == fitted[2] || fitted[3] != "订单的收货人" || fitted[4] != "exactly nineteen by" ||
		!strings.HasPrefix(fitted[1], "how happy") || len(fitted[1]) > most {
		t.Errorf("got %q", fitted)
	}
	slices.Reverse(names)
	slices.Reverse(fitted)
	if again := FitNames(names, most); !slices.Equal(again, fitted) {
		t.Errorf("in reverse, got %q, want %q", again, fitted)
	}
}
