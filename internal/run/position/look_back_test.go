package position

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestLookingBackEndsJustBeforeTheSpan(t *testing.T) {
	moment := func(text string) record.Value {
		v, _, _ := record.ParseTime([]byte(text))
		return v
	}
	for _, c := range []struct {
		position   record.Value
		span, want string
	}{
		{record.IntValue(100), "10", "89"},
		{record.IntValue(100), "10.5", "89"},
		{record.IntValue(3), "10", "-8"},
		{record.Value{Kind: record.Decimal, B: []byte("100000000000000000000.5")}, "1", "99999999999999999999"},
		{moment("2026-03-02 01:00:00"), "2h", "2026-03-01 22:59:59.999999"},
		{moment("2026-03-02"), "1d", "2026-02-28"},
		{moment("2026-03-02"), "1h", "2026-03-01"},
		{record.TextValue([]byte("2026-03-02T01:00:00")), "2h", "2026-02-28"},
	} {
		if got, err := lookBack(c.position, c.span); err != nil || got.String() != c.want {
			t.Errorf("%s before %s gave %s, %v; want %s", c.span, c.position, got, err, c.want)
		}
	}
	for span, position := range map[string]record.Value{"2h": record.IntValue(1), "2": moment("2026-03-02"), "1": record.TextValue([]byte("a"))} {
		if got, err := lookBack(position, span); err == nil {
			t.Errorf("%s before %s gave %s", span, position, got)
		}
	}
}
