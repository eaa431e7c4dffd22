package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
)

// sealed is all that Temporal is given to keep: a version, and then JSON that is packed and encrypted.
// It is an alias, as Temporal would spell any other type in base 64.
type sealed = []byte

const (
	sealVersion = 1
	// mostSealed is within Temporal's limit on a payload.
	mostSealed = 1900 << 10
)

// A sealer has the key that a client and the workers derive from their token.
type sealer struct{ cipher.AEAD }

func newSealer(token string) (sealer, error) {
	const rounds = 100_000 // as a token may have been chosen by a person
	key, err := pbkdf2.Key(sha256.New, token, []byte("waybill on Temporal"), rounds, 32)
	if err != nil {
		return sealer{}, err
	}
	block, _ := aes.NewCipher(key) // the key has the right size
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

func seal[T any](s sealer, message *T) (sealed, error) {
	text, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	box := s.Seal(sealed{sealVersion}, nil, codec.Pack(codec.Deflate, nil, text), nil)
	if len(box) > mostSealed {
		return nil, fmt.Errorf("the job, or its accumulators, take %d KiB, and the limit on Temporal is %d KiB",
			len(box)>>10, mostSealed>>10)
	}
	return box, nil
}

var errOtherToken = errors.New("the client and the workers do not all have the same WAYBILL_TOKEN and release of waybill")

func unseal[T any](s sealer, box sealed) (*T, error) {
	const mostText = 256 << 20
	if len(box) == 0 || box[0] != sealVersion {
		return nil, errOtherToken
	}
	text, err := s.Open(nil, nil, box[1:], nil)
	if err != nil {
		return nil, errOtherToken
	}
	text, err = codec.Unpack(codec.Deflate, nil, text, mostText)
	if err != nil {
		return nil, err
	}
	message := new(T)
	return message, json.Unmarshal(text, message)
}
