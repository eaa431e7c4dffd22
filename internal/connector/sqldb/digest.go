package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A Digester is a Dialect whose server can hash rows. Values that are spelled alike, by any two
// such dialects, must be equal. Equal values that are spelled otherwise only cost the fetching of their rows.
type Digester interface {
	// Spell returns the parts of a column's spelling, which are NULL if it is, or nil if it has none.
	// doubt is a literal with which to start that of a value that could be read inexactly.
	Spell(column string, t *record.Type, trimmed bool, doubt string) []string
	// Hash joins the parts that are not NULL by "|", and returns the first 60 bits of that text's MD5 as an integer.
	Hash(parts []string, doubt string) string
	DigestSQL() DigestSQL
}

// DigestSQL has the formats in which the dialects' digests differ.
type DigestSQL struct {
	// Quotient divides two integers, towards zero.
	Quotient string
	// Integer makes a whole number one of 64 bits.
	Integer string
	// Among is true if an integer is in a list that may be long.
	Among string
	// Once, after a subquery, keeps its columns from being computed for each use.
	Once string
}

// A DigestChecker is the Conn of a [Digester].
type DigestChecker interface {
	// CanDigest reports whether this very server spells rows as its dialect expects.
	CanDigest() bool
}

// BinaryExponent is a format that, given a double, is within one of the exponent that it is stored with.
// Times 2 to the power of 54 less that, the double is a whole number, so the two spell it exactly.
const BinaryExponent = "FLOOR(LN(ABS(%s)) * 1.442695)"

// UsualDouble is a format that is true of a double for which that power of 2 is in range.
const UsualDouble = "ABS(%s) BETWEEN 1e-280 AND 1e280"

var _ connector.Digester = (*source)(nil)

// isPlainTable is false of an increment, some of whose rows are sifted here, and of a view, whose values may not be as typed.
func (s *source) isPlainTable() bool {
	return s.list != nil && s.increment == nil && s.unreadable == nil && s.catalog.ID.Name != "" && !s.catalog.Indirect
}

func (s *source) Spellable(ctx context.Context) (spellable []bool, _ error) {
	digester, able := s.db.dialect.(Digester)
	if !able || !s.isPlainTable() {
		return nil, connector.ErrNoDigest
	}
	err := s.db.with(ctx, func(conn Conn) error {
		able = conn.(DigestChecker).CanDigest()
		return nil
	})
	if !able || err != nil {
		return nil, cmp.Or(err, connector.ErrNoDigest)
	}
	for i, column := range s.plain {
		spellable = append(spellable, column != "" && digester.Spell(column, &s.columns[i].Type, false, "") != nil)
	}
	return spellable, nil
}

func (s *source) DigestSplits(ctx context.Context, channels int) ([]connector.Split, error) {
	return s.plan(ctx, connector.PlanOptions{Channels: channels, FindKey: true}, channels)
}

func (s *source) Digest(ctx context.Context, plan *connector.DigestPlan, split connector.Split, out *connector.Emitter) error {
	query := s.digestQuery(plan, split)
	return s.inView(ctx, func(conn session) error {
		return s.guarded(ctx, conn, query, "", func() error { return conn.Read(ctx, query, plan.DigestColumns(s.columns), out) })
	})
}

func (s *source) digestQuery(plan *connector.DigestPlan, split connector.Split) string {
	from := " FROM " + s.from + s.filter(split.Spec)
	if plan.Fetched == nil {
		return s.sumsQuery(plan, from)
	}
	list := []string{s.bucketOf(plan), s.hashOf(plan, plan.Hashed)}
	for _, i := range plan.Fetched {
		list = append(list, s.list[i])
	}
	return "SELECT " + strings.Join(list, ", ") + from
}

func (s *source) sumsQuery(plan *connector.DigestPlan, from string) string {
	sql := s.db.dialect.(Digester).DigestSQL()
	rows := "SELECT " + s.hashOf(plan, plan.Hashed) + " AS waybill_hash"
	bucket := fmt.Sprintf("waybill_hash %% %d", plan.Buckets)
	if plan.Key != nil {
		bucket = "waybill_bucket"
		rows += ", " + s.bucketOf(plan) + " AS " + bucket
	}
	sum := fmt.Sprintf(sql.Integer, fmt.Sprintf("SUM(waybill_hash) %% %d", int64(connector.DigestModulus)))
	return fmt.Sprintf("SELECT %s, %s, COUNT(*) FROM (%s) waybill_rows GROUP BY 1", bucket, sum, rows+from+sql.Once)
}

func (s *source) Within(plan *connector.DigestPlan, split connector.Split, buckets []int) connector.Split {
	numbers := make([]string, len(buckets))
	for i, bucket := range buckets {
		numbers[i] = strconv.Itoa(bucket)
	}
	within := fmt.Sprintf(s.db.dialect.(Digester).DigestSQL().Among, s.bucketOf(plan), strings.Join(numbers, ","))
	if plan.Width != 0 && len(buckets) <= mostTerms {
		within = Enclose(rangesOf(s.plain[plan.Key[0].Index], plan, buckets)) + " AND " + within
	}
	if split.Spec != "" {
		within = Enclose(split.Spec) + " AND " + within
	}
	split.Spec = within
	return split
}

// rangesOf lets an index find the keys of some buckets. Keys that start from 0 with few gaps go round the buckets only once.
func rangesOf(key string, plan *connector.DigestPlan, buckets []int) string {
	ranges := []string{fmt.Sprintf("%[1]s IS NULL OR %[1]s < 0 OR %[1]s >= %[2]d", key, int64(plan.Buckets)*plan.Width)}
	for _, bucket := range buckets {
		first := int64(bucket) * plan.Width
		ranges = append(ranges, fmt.Sprintf("%s BETWEEN %d AND %d", key, first, first+plan.Width-1))
	}
	return strings.Join(ranges, " OR ")
}

func (s *source) bucketOf(plan *connector.DigestPlan) string {
	sql := s.db.dialect.(Digester).DigestSQL()
	switch {
	case plan.Width != 0:
		quotient := fmt.Sprintf(sql.Quotient, s.plain[plan.Key[0].Index], plan.Width)
		return fmt.Sprintf(sql.Integer, fmt.Sprintf("COALESCE(ABS(%s %% %d), 0)", quotient, plan.Buckets))
	case plan.Key != nil:
		return fmt.Sprintf("(%s %% %d)", s.hashOf(plan, plan.Key), plan.Buckets)
	}
	return fmt.Sprintf("(%s %% %d)", s.hashOf(plan, plan.Hashed), plan.Buckets)
}

func (s *source) hashOf(plan *connector.DigestPlan, columns []connector.HashedColumn) string {
	const flagsInAnInteger = 30
	digester, doubt := s.db.dialect.(Digester), s.db.dialect.QuoteText("?"+plan.Salt+plan.Doubt)
	parts := []string{s.db.dialect.QuoteText(plan.Salt)}
	for some := range slices.Chunk(columns, flagsInAnInteger) {
		var nulls []string
		for bit, column := range some {
			nulls = append(nulls, fmt.Sprintf("CASE WHEN %s IS NULL THEN %d ELSE 0 END", s.plain[column.Index], 1<<bit))
		}
		parts = append(parts, strings.Join(nulls, " + "))
	}
	for _, column := range columns {
		parts = append(parts, digester.Spell(s.plain[column.Index], &s.columns[column.Index].Type, column.Trimmed, doubt)...)
	}
	return digester.Hash(parts, doubt)
}
