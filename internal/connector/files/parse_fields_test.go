package files

import (
	"slices"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/format"
)

func TestAWriterNamesItsFieldsInTheOrderOfItsSource(t *testing.T) {
	w := new(Writer)
	w.Header = []string{"first", "second"}
	if got := w.fieldNames(); !slices.Equal(got, w.Header) {
		t.Errorf("with only a header they are %v", got)
	}
	w.Fields = []format.Field{{Name: "ts", From: 1}, {Name: "unfilled", From: -1}, {Name: "type", From: 0}}
	if got := w.fieldNames(); !slices.Equal(got, []string{"type", "ts"}) {
		t.Errorf("with columns they are %v", got)
	}
}
