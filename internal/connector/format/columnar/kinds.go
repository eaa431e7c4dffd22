package columnar

import (
	"encoding/json"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// KindsKey names the entry in a file's metadata that has its [Kinds].
const KindsKey = "waybill.kinds"

// Kinds has, by the column's name, the kind of values that are stored as another, since common readers lack their own.
type Kinds map[string]record.Kind

// KindsOf returns the metadata for the columns whose values or elements have a kind, or nil if there are none.
func KindsOf(columns []record.Column, kind record.Kind) []byte {
	kinds := Kinds{}
	for i := range columns {
		if ValueType(&columns[i].Type).Kind == kind {
			kinds[columns[i].Name] = kind
		}
	}
	if len(kinds) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(kinds) // its keys and values always encode
	return encoded
}

// ParseKinds reverses KindsOf. If the metadata is malformed, the values are read as they are stored.
func ParseKinds(metadata []byte) (kinds Kinds) {
	_ = json.Unmarshal(metadata, &kinds)
	return kinds
}
