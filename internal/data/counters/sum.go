package counters

import (
	"encoding/hex"
	"encoding/json"

	"github.com/waybill-sync/waybill/accumulator"
)

// A Sum is a fingerprint that is stored whole in JSON, its count of rows included.
type Sum struct{ accumulator.Fingerprint }

// Plus returns the sum of two.
func (s Sum) Plus(other Sum) Sum {
	_ = s.Merge(&other.Fingerprint) // the kinds are the same
	return s
}

// MarshalJSON gives the binary form in hex.
func (s Sum) MarshalJSON() ([]byte, error) {
	data, err := s.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal(hex.EncodeToString(data))
}

// UnmarshalJSON reverses MarshalJSON.
func (s *Sum) UnmarshalJSON(text []byte) error {
	var digits string
	if err := json.Unmarshal(text, &digits); err != nil {
		return err
	}
	data, err := hex.DecodeString(digits)
	if err != nil {
		return err
	}
	return s.UnmarshalBinary(data)
}
