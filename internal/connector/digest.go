package connector

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Digester is a Source whose server can hash its rows, so that they need not be fetched to be compared.
// docs/dev/fingerprint.md specifies the text that each server hashes.
type Digester interface {
	// Spellable reports for each column whether the server can spell it. It may fail with [ErrNoDigest].
	Spellable(ctx context.Context) ([]bool, error)
	// DigestSplits is Plan with few splits, since each may answer for every bucket.
	DigestSplits(ctx context.Context, channels int) ([]Split, error)
	// Digest emits a row for each bucket that has rows in a split: its number, the sum of their hashes modulo
	// [DigestModulus], and their count. If the plan has Fetched columns, it emits each row's bucket, hash and values instead.
	Digest(ctx context.Context, plan *DigestPlan, split Split, out *Emitter) error
	// Within returns a split with only those of another's rows that are in some buckets.
	Within(plan *DigestPlan, split Split, buckets []int) Split
}

// ErrNoDigest means that some rows can be compared only by fetching them.
var ErrNoDigest = errors.New("the servers cannot hash these rows")

// DigestModulus keeps a sum within the integers of every server.
const DigestModulus = 1 << 62

// A DigestPlan says how one side of a comparison hashes its rows, and sorts them into buckets.
type DigestPlan struct {
	// Salt is new for each comparison, so that no two rows have the same hash twice. It has only letters and digits.
	Salt string
	// Doubt differs between the sides, and starts the spelling of a value that only fetching can judge.
	Doubt   string
	Hashed  []HashedColumn
	Fetched []int
	// Key has the columns whose hash chooses a row's bucket. If it is nil, the row's own hash does.
	Key     []HashedColumn
	Buckets int
	// Width, if not 0, is how many consecutive values of Key, which is then one integer, go to one bucket with no hashing.
	Width int64
}

// A HashedColumn is one that both servers spell.
type HashedColumn struct {
	Index int
	// Trimmed leaves out the zeros that end a decimal's fraction, or the spaces that pad text.
	Trimmed bool
}

// DigestColumns returns those that [Digester.Digest] emits for a source with some columns.
func (p *DigestPlan) DigestColumns(source []record.Column) []record.Column {
	number := record.Column{Type: record.Type{Kind: record.Any}}
	if p.Fetched == nil {
		return []record.Column{number, number, number}
	}
	columns := []record.Column{number, number}
	for _, i := range p.Fetched {
		columns = append(columns, source[i])
	}
	return columns
}
