package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/property"
	"github.com/waybill-sync/waybill/internal/record"
)

func TestNumericsComeBackFromTheirBinaryForm(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want, _ := record.AppendDecimal(nil, []byte(rapid.StringMatching(`-?[019]{1,22}(\.[019]{1,22})?`).Draw(t, "number")))
		got, err := new(decoder).decodeNumeric(appendNumeric(nil, record.Value{Kind: record.Decimal, B: want}))
		if err != nil || string(got.B) != string(want) {
			t.Fatalf("got %s, %v", got, err)
		}
	})
}

var fuzzedOIDs = []uint32{
	pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID,
	pgtype.DateOID, pgtype.TimeOID, pgtype.TimestampOID, pgtype.UUIDOID, pgtype.JSONBOID, pgtype.VarbitOID, pgtype.TextOID,
}

// Any message is refused, or gives values that encode and decode to themselves.
func FuzzCopyData(f *testing.F) {
	numeric := appendNumeric(nil, record.Value{Kind: record.Decimal, B: []byte("-12345.678")})
	for i := range fuzzedOIDs {
		for _, value := range [][]byte{numeric, {0, 0, 0, 3, 0xa0}, {1, 2, 3, 4}, {1, 2, 3, 4, 5, 6, 7, 8}} {
			f.Add(uint8(i), append(be.AppendUint32([]byte{0, 1}, uint32(len(value))), value...))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, message []byte) {
		column := scalarType("", typeID{fuzzedOIDs[int(choice)%len(fuzzedOIDs)], -1}, nil)
		out := connector.NewEmitter(connector.NewBlock(1), 1, func(block *connector.Block) (*connector.Block, error) {
			defer block.Reset()
			v := block.Value(0, 0)
			if v.Kind == record.Null || len(block.Flaws) > 0 || len(v.B) > maxScale {
				return block, nil
			}
			if back, err := new(decoder).decode(column, appendBinary(nil, column, v)); err != nil || back.String() != v.String() {
				t.Errorf("%s came back as %s, %v", v, back, err)
			}
			return block, nil
		})
		rows := &rowDecoder{types: []*pgType{column}, out: out, started: true}
		if n, err := rows.Write(message); err == nil && n != len(message) {
			t.Errorf("took %d of %d bytes without an error", n, len(message))
		}
	})
}
