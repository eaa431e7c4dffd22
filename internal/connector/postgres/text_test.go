package postgres

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestMoneyFromTheLogIsReadInAnyLocale(t *testing.T) {
	for _, c := range []struct {
		text  string
		scale int
		want  string
	}{
		{"$1,234.05", 2, "1234.05"},
		{"-$0.07", 2, "-0.07"},
		{"($12.00)", 2, "-12.00"},
		{"1.234,50 €", 2, "1234.50"},
		{"￥1,234", 0, "1234"},
		{"-$92,233,720,368,547,758.08", 2, "-92233720368547758.08"},
	} {
		d := &textDecoder{moneyScale: c.scale}
		if got, ok := d.parse(&record.Type{Kind: record.Decimal, Name: "money"}, []byte(c.text)); !ok || got.String() != c.want {
			t.Errorf("%s gave %s; want %s", c.text, got, c.want)
		}
	}
}

func TestAMalformedValueInTheLogIsNotTakenForAnother(t *testing.T) {
	for kind, text := range map[record.Kind]string{
		record.Int: "1x", record.Float: "", record.Date: "03/01/2026", record.Bytes: `\001`, record.UUID: "a0eebc99",
	} {
		if got, ok := new(textDecoder).parse(&record.Type{Kind: kind}, []byte(text)); ok {
			t.Errorf("the %s %q gave %s", kind, text, got)
		}
	}
}
