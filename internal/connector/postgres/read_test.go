package postgres

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/test/property"
)

func roundTrip(t *pgType, v record.Value) (record.Value, error) {
	sent, back := record.NewBatch(1), connector.NewBlock(1)
	sent.Append(v)
	row, d := sent.Rows(0, 1).Row(0), decoder{out: connector.NewEmitter(back, 0, nil)}
	if err := d.decode(t, appendField(nil, t, &row, 0)[lengthHeader:]); err != nil {
		return record.Value{}, err
	}
	return back.Value(0, 0), nil
}

func TestNumericsComeBackFromTheirBinaryForm(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want, _ := record.AppendDecimal(nil, []byte(rapid.StringMatching(`-?[019]{1,22}(\.[019]{1,22})?`).Draw(t, "number")))
		got, err := roundTrip(scalarType("", typeID{pgtype.NumericOID, -1}, nil), record.Value{Kind: record.Decimal, B: want})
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
	numeric := appendNumeric(nil, []byte("-12345.678"))[lengthHeader:]
	for i := range fuzzedOIDs {
		for _, value := range [][]byte{numeric, {0, 0, 0, 3, 0xa0}, {1, 2, 3, 4}, {1, 2, 3, 4, 5, 6, 7, 8}} {
			f.Add(uint8(i), append(be.AppendUint32([]byte{0, 1}, uint32(len(value))), value...))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, message []byte) {
		column := scalarType("", typeID{fuzzedOIDs[int(choice)%len(fuzzedOIDs)], -1}, func() *time.Location { return time.UTC })
		out := connector.NewEmitter(connector.NewBlock(1), 1, func(block *connector.Block) (*connector.Block, error) {
			defer block.Reset()
			v := block.Value(0, 0)
			if v.Kind == record.Null || len(block.Flaws) > 0 || len(v.B) > maxScale {
				return block, nil
			}
			if back, err := roundTrip(column, v); err != nil || back.String() != v.String() {
				t.Errorf("%s came back as %s, %v", v, back, err)
			}
			return block, nil
		})
		rows := &rowDecoder{decoder: decoder{out: out}, types: []*pgType{column}, started: true}
		if n, err := rows.Write(message); err == nil && n != len(message) {
			t.Errorf("took %d of %d bytes without an error", n, len(message))
		}
	})
}
