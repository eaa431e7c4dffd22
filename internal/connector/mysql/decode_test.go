package mysql

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Whatever the server sends for a type, one value comes of it, and it can be hashed.
func FuzzDecode(f *testing.F) {
	for _, seed := range [][2]string{
		{"decimal(6,2) zerofill", "0001.50"}, {"bit(10)", "\x02\x01"}, {"timestamp(6)", "1730611800.5?"},
		{"datetime", "0000-00-00 00:00:00"},
		{"time(3)", "-838:59:59.000"}, {"uuid", "123e4567-e89b-12d3-a456-426614174000"}, {`enum('a''','b\\')`, "a'"},
		{"json", `{"a": 1}`},
	} {
		f.Add(seed[0], []byte(seed[1]), false)
		f.Add(seed[0], []byte(seed[1]), true)
	}
	f.Fuzz(func(t *testing.T, spelling string, value []byte, fixedZone bool) {
		c := &conn{session: session{fixed: fixedZone}}
		column := record.Column{Type: c.parseType(spelling, "")}
		block := connector.NewBlock(1)
		d := &decoder{conn: c, out: connector.NewEmitter(block, 0, nil)}
		d.addText(&column.Type, value)
		if block.Len() != 1 {
			t.Fatalf("%d values", block.Len())
		}
		record.NewHasher([]record.Column{column}, nil).Hash(block.Rows(0, 1), 0)
	})
}
