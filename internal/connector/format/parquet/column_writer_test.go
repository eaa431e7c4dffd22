package parquet

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestADictionaryIsGivenUpEarlyOnlyIfValuesHardlyRepeat(t *testing.T) {
	column := record.Column{Name: "n", Type: record.Type{Kind: record.Int}}
	for cycle, keeps := range map[int64]bool{3: true, 30_000: true, 1 << 40: false} {
		batch := record.NewBatch(1)
		for n := range int64(70_000) {
			batch.AppendNumber(record.Int, n%cycle)
		}
		c := newColumnWriter(&column.Type, elementsOf(&column, false), nil, newPacker(codec.Uncompressed, 1))
		c.addRows(batch.Rows(0, batch.Len()), 0)
		if (c.dictionary != nil) != keeps {
			t.Errorf("with a cycle of %d, the dictionary is kept: %t", cycle, !keeps)
		}
	}
}
