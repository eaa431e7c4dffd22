package server

import (
	"context"
	"net/http"
	"strings"
)

// A Right is what a request may do. Rights add up as bits.
type Right uint8

// The rights that a token can give.
const (
	Read Right = 1 << iota
	Report
	// change is all else, such as acknowledging a problem or cancelling a run.
	change

	None Right = 0
	Full       = Read | Report | change
)

func (r Right) includes(needed Right) bool { return r&needed == needed }

// givenBy names the tokens that have a right.
func (r Right) givenBy() string {
	switch r {
	case Read:
		return readVariable + " or " + fullVariable
	case Report:
		return reportVariable + " or " + fullVariable
	default:
		return fullVariable
	}
}

// A Policy returns the right that a request needs.
type Policy func(*http.Request) Right

// ByMethod is the policy of a handler in which every GET only reads.
func ByMethod(r *http.Request) Right {
	if reads(r) {
		return Read
	}
	return Full
}

// ByRoute is the policy under which a route of a mux needs [Full], unless its pattern is listed with another right.
// A pattern that takes any method is listed with the one method that it opens, as in "GET /".
func ByRoute(mux *http.ServeMux, listed map[string]Right) Policy {
	return func(r *http.Request) Right {
		_, pattern := mux.Handler(r)
		if strings.HasPrefix(pattern, "/") {
			method := r.Method
			if method == http.MethodHead {
				method = http.MethodGet
			}
			pattern = method + " " + pattern
		}
		right, ok := listed[pattern]
		if !ok {
			return Full
		}
		return right
	}
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

type rightKey struct{}

func withRight(ctx context.Context, right Right) context.Context {
	return context.WithValue(ctx, rightKey{}, right)
}

func rightOf(ctx context.Context) Right {
	right, _ := ctx.Value(rightKey{}).(Right)
	return right
}

// MayAcknowledge reports whether the request that has this context may acknowledge a problem.
func MayAcknowledge(ctx context.Context) bool { return rightOf(ctx).includes(Full) }

// OnlyReports reports whether the request that has this context came with the token for reporting.
// The reply to it must tell nothing of any other run.
func OnlyReports(ctx context.Context) bool { return rightOf(ctx) == Report }
