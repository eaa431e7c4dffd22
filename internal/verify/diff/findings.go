package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/record"
)

const (
	// mostSorted is how many findings are kept, to be given in the order of their keys.
	mostSorted = 50_000
	// mostRare is how many of one kind are kept besides, so that they need not be sought among a great many of another.
	mostRare = 10_000
	// mostDistinct is passed only by a key that a great many different rows share.
	mostDistinct = 1_000_000
)

// A version is the rows of one origin that have one key and one hash.
type version struct {
	entry
	rows int64
}

// A finding is equal differences, whose values are still on disk.
type finding struct {
	kind           Kind
	source, target extent
	rows, copies   int64
	// order is the start of its key.
	order []record.Value
}

// count fills in the counts, and reports whether the second reading agrees with the first on every key.
func (r *Result) count(ctx context.Context) (agreed bool, _ error) {
	r.Missing, r.Extra, r.Changed, r.Doubtful, r.Unsettled = 0, 0, 0, 0, 0
	r.sorted, r.rare = []finding{}, map[Kind][]finding{Missing: nil, Extra: nil, Changed: nil}
	counts := map[Kind]*int64{Missing: &r.Missing, Extra: &r.Extra, Changed: &r.Changed}
	agreed = true
	err := r.eachFinding(ctx, func(differs bool) {
		agreed = false
		if differs {
			r.Unsettled++
		}
	}, func(f finding) error {
		if r.doubtful(f.kind) {
			r.Doubtful += f.rows
			return nil
		}
		*counts[f.kind] += f.rows
		if kept, rare := r.rare[f.kind]; rare && len(kept) < mostRare {
			r.rare[f.kind] = append(kept, f)
		} else {
			delete(r.rare, f.kind)
		}
		if r.sorted == nil || len(r.sorted) == mostSorted {
			r.sorted = nil
			return nil
		}
		values, err := r.second.values(cmp.Or(f.source, f.target))
		f.order = r.orderOf(values)
		r.sorted = append(r.sorted, f)
		return err
	})
	slices.SortStableFunc(r.sorted, func(a, b finding) int { return slices.CompareFunc(a.order, b.order, record.Order) })
	return agreed, err
}

func (r *Result) doubtful(kind Kind) bool {
	return kind == Extra && r.Scope == Shared || kind == Missing && r.Hides
}

func (r *Result) orderOf(row []record.Value) (order []record.Value) {
	const mostValues, mostBytes = 3, 64
	for i := 0; i < len(row) && len(order) < mostValues && (r.Key == nil || i < len(r.Key)); i++ {
		v := row[i]
		if r.Key != nil {
			v = row[r.Key[i]]
		}
		v.B = v.B[:min(len(v.B), mostBytes)]
		order = append(order, v.Clone())
	}
	return order
}

// Each gives the differences, in the order of their keys unless there are very many. It may be called again.
func (r *Result) Each(ctx context.Context, use func(*Difference) error) error {
	return r.EachOf(ctx, Kinds, use)
}

// EachOf is Each for the differences of some kinds.
func (r *Result) EachOf(ctx context.Context, kinds []Kind, use func(*Difference) error) error {
	give := func(f finding) error {
		if r.doubtful(f.kind) || !slices.Contains(kinds, f.kind) {
			return nil
		}
		d, err := r.load(f)
		for i := int64(0); i < f.rows && err == nil; i++ {
			d.Copies = f.copies - i
			err = cmp.Or(context.Cause(ctx), use(new(d)))
		}
		return err
	}
	findings, all := r.kept(kinds)
	if !all {
		return r.eachFinding(ctx, func(bool) {}, give)
	}
	for _, f := range findings {
		if err := give(f); err != nil {
			return err
		}
	}
	return nil
}

// kept returns the findings that are in memory, if those have all of some kinds.
func (r *Result) kept(kinds []Kind) (findings []finding, all bool) {
	if r.sorted != nil || r.suspect == nil {
		return r.sorted, true
	}
	for _, kind := range kinds {
		some, rare := r.rare[kind]
		if !rare {
			return nil, false
		}
		findings = append(findings, some...)
	}
	return findings, true
}

// eachFinding tells moved of each suspect on which the readings disagree, and whether it still differs.
func (r *Result) eachFinding(ctx context.Context, moved func(differs bool), use func(finding) error) error {
	for _, g := range groupsOf(r.suspect, &r.first.rows) {
		before, err := r.standings(ctx, g)
		if err != nil {
			return err
		}
		maps.DeleteFunc(before, func(_ uint64, s keyCounts) bool { return !r.differs(&s) })
		now, versions, err := r.versions(g, before)
		if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(before)) {
			end := 0
			for end < len(versions) && versions[end].key == key {
				end++
			}
			if s := now[key]; s != before[key] {
				moved(r.differs(&s))
			} else if err := r.match(&s, versions[:end], use); err != nil {
				return err
			}
			versions = versions[end:]
		}
	}
	return nil
}

// versions returns the second reading's standings of some keys, and their rows in the order of keys and hashes.
func (r *Result) versions(g group, keys map[uint64]keyCounts) (map[uint64]keyCounts, []version, error) {
	standings, places := make(map[uint64]keyCounts, len(keys)), map[entry]int{}
	var versions []version
	err := r.second.each(g, func(e entry) {
		if _, wanted := keys[e.key]; !wanted || len(versions) > mostDistinct {
			return
		}
		s := standings[e.key]
		r.note(&s, e)
		standings[e.key] = s
		id := entry{key: e.key, hash: e.hash, origin: e.origin}
		if _, seen := places[id]; !seen {
			places[id], versions = len(versions), append(versions, version{entry: e})
		}
		versions[places[id]].rows++
	})
	if len(versions) > mostDistinct {
		err = fmt.Errorf("over %d different rows have one value of the key; choose columns that tell rows apart", mostDistinct)
	}
	slices.SortFunc(versions, func(a, b version) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.hash, b.hash), cmp.Compare(a.origin, b.origin))
	})
	return standings, versions, err
}

// A surplus is rows of one side that the other lacks.
type surplus struct {
	version
	copies int64
}

// match pairs the rows of one key that are left once equal ones have cancelled out.
func (r *Result) match(s *keyCounts, versions []version, use func(finding) error) error {
	wanted, found := r.cancel(s, versions)
	for len(wanted) > 0 || len(found) > 0 {
		var f finding
		switch {
		case len(found) == 0:
			f = finding{kind: Missing, source: wanted[0].values, rows: wanted[0].rows}
		case len(wanted) == 0:
			f = finding{kind: Extra, target: found[0].values, rows: found[0].rows, copies: found[0].copies}
		default:
			f = finding{
				kind:   Changed,
				source: wanted[0].values,
				target: found[0].values,
				rows:   min(wanted[0].rows, found[0].rows),
				copies: found[0].copies,
			}
		}
		innocent := f.kind == Missing && wanted[0].origin == unfit && r.excused
		if f.kind == Changed && r.Alike != nil {
			d, err := r.load(f)
			innocent = len(d.Columns) == 0
			if err != nil {
				return err
			}
		}
		if !innocent {
			if err := use(f); err != nil {
				return err
			}
		}
		wanted, found = take(wanted, f.rows), take(found, f.rows)
	}
	return nil
}

func take(from []surplus, rows int64) []surplus {
	if len(from) == 0 {
		return nil
	}
	from[0].copies -= rows
	from[0].rows -= rows
	if from[0].rows == 0 {
		return from[1:]
	}
	return from
}

// cancel returns the source's surplus, with unfit rows last, and the target's.
func (r *Result) cancel(s *keyCounts, versions []version) (wanted, found []surplus) {
	for i := range versions {
		if v := &versions[i]; v.origin == source && r.Winner != All {
			v.rows = 0
			if v.hash == s.sums[source] {
				v.rows = 1
			}
		}
	}
	for i := range versions {
		if v := versions[i]; v.origin == target {
			copies := v.rows
			for _, neighbour := range []int{i - 1, i + 1} {
				if neighbour >= 0 && neighbour < len(versions) && versions[neighbour].hash == v.hash {
					equal := min(v.rows, versions[neighbour].rows)
					v.rows, versions[neighbour].rows = v.rows-equal, versions[neighbour].rows-equal
				}
			}
			if v.rows > 0 {
				found = append(found, surplus{v, copies})
			}
		}
	}
	for _, from := range []origin{source, unfit} {
		for _, v := range versions {
			if v.origin == from && v.rows > 0 {
				wanted = append(wanted, surplus{version: v})
			}
		}
	}
	return wanted, found
}

func (r *Result) load(f finding) (d Difference, err error) {
	d.Kind = f.kind
	if f.kind != Extra {
		d.Source, err = r.second.values(f.source)
		if len(d.Source) > len(r.Columns) {
			d.Source, d.Unfit = d.Source[:len(r.Columns)], d.Source[len(r.Columns)].String()
		}
	}
	if f.kind != Missing && err == nil {
		d.Target, err = r.second.values(f.target)
	}
	if f.kind == Changed && err == nil {
		d.Columns = r.differing(d.Source, d.Target)
	}
	return d, err
}

func (r *Result) differing(from, to []record.Value) (columns []int) {
	pair := record.NewBatch(len(from))
	for _, v := range slices.Concat(from, to) {
		pair.Append(v)
	}
	for i := range from {
		if i == len(r.hashers) {
			r.hashers = append(r.hashers, r.hasherOf(i))
		}
		_, a := r.hashers[i].Hash(pair.Rows(0, 2), 0)
		_, b := r.hashers[i].Hash(pair.Rows(0, 2), 1)
		if a != b && !r.Omit[i] && (r.Alike == nil || !r.Alike(i, from[i], to[i])) {
			columns = append(columns, i)
		}
	}
	return columns
}
