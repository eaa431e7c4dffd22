package diff

import (
	"context"
	"slices"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// Up to so many keys, of so many bytes, are searched for. More cost as much as a scan.
const mostSearched, mostSearchedBytes = 2000, 1 << 20

// A keyCounts is what one reading found under one key, by origin.
type keyCounts struct {
	sums [3]uint64
	rows [3]int64
}

func (r *Result) note(s *keyCounts, e entry) {
	switch repeated := e.origin == source && s.rows[source] > 0; {
	case repeated && r.Winner == First:
	case repeated && r.Winner == Last:
		s.sums[source] = e.hash
	default:
		s.sums[e.origin] += e.hash
		s.rows[e.origin]++
	}
}

func (r *Result) foreign(s *keyCounts) bool {
	return r.Scope != Whole && s.rows[source]+s.rows[unfit] == 0
}

func (r *Result) differs(s *keyCounts) bool {
	return !r.foreign(s) && s.sums[source]+s.sums[unfit] != s.sums[target] && (!r.excused || s.sums[source] != s.sums[target])
}

// standings returns those of the first reading.
func (r *Result) standings(ctx context.Context, g group) (map[uint64]keyCounts, error) {
	all := map[uint64]keyCounts{}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	err := r.first.each(g, func(e entry) {
		s := all[e.key]
		r.note(&s, e)
		all[e.key] = s
	})
	return all, err
}

// findSuspects marks the buckets to read again, and returns their keys if there are few enough.
func (r *Result) findSuspects(ctx context.Context) (keys *record.Batch, _ error) {
	uneven, suspect := new(bucketSet), new(bucketSet)
	for bucket, net := range r.first.net {
		uneven[bucket] = net != 0
	}
	var places []extent
	var size int64
	for _, g := range groupsOf(uneven, &r.first.rows) {
		standings, err := r.standings(ctx, g)
		if err != nil {
			return nil, err
		}
		for key, s := range standings {
			if r.foreign(&s) {
				r.Others += s.rows[target]
			}
			if !r.differs(&s) {
				delete(standings, key)
				continue
			}
			suspect[bucketOf(key)] = true
		}
		if len(standings) == 0 || len(places) > mostSearched {
			continue
		}
		if err := r.first.each(g, func(e entry) {
			if _, wanted := standings[e.key]; wanted {
				places, size = append(places, e.values), size+int64(e.values.length)
				delete(standings, e.key)
			}
		}); err != nil {
			return nil, err
		}
	}
	if slices.Contains(suspect[:], true) {
		r.suspect = suspect
	}
	if r.Key == nil || len(places) > mostSearched || size > mostSearchedBytes {
		return nil, nil
	}
	keys = record.NewBatch(len(r.Key))
	for _, place := range places {
		values, err := r.first.values(place)
		if err != nil {
			return nil, err
		}
		for _, v := range values {
			keys.Append(v)
		}
	}
	return keys, nil
}

func (r *reading) values(at extent) ([]record.Value, error) {
	data, err := r.bytes(at, nil)
	if err != nil {
		return nil, err
	}
	return record.Unpack(data)
}
