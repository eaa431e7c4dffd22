package server

import "context"

// A Right is something that a request may do. Rights add up as bits.
type Right uint8

// The rights that a token can give.
const (
	Read Right = 1 << iota
	Report
	// change is what no narrow token has.
	change

	// Full is the right to do everything, such as to acknowledge a problem.
	Full = Read | Report | change
)

func (r Right) includes(needed Right) bool { return r&needed == needed }

type rightKey struct{}

// MayAcknowledge reports whether the request that has this context may acknowledge a problem.
func MayAcknowledge(ctx context.Context) bool {
	right, _ := ctx.Value(rightKey{}).(Right)
	return right.includes(Full)
}
