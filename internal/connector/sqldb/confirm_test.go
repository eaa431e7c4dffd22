package sqldb

import "testing"

func TestAFilterIsStableOnlyIfNothingInItCanChange(t *testing.T) {
	for filter, want := range map[string]bool{
		"": true,
		"id IN (1, 2) AND (DATE(at) = '2026-01-01' OR NOT (k > 3))": true,
		"at > now() - interval '1 day'":                             false,
		"at > CURRENT_DATE":                                         false,
		"at > 'today'":                                              false,
		"RAND () < 0.5":                                             false,
		`"chosen"(id)`:                                              false,
		"id > @last":                                                false,
		"id IN (SELECT id FROM other)":                              false,
	} {
		if got := isStable(filter); got != want {
			t.Errorf("isStable(%q) = %t", filter, got)
		}
	}
}

func TestOnlyADifferenceInOneSnapshotIsCertain(t *testing.T) {
	of := func(view string, ids ...uint64) rowStats {
		c := rowStats{view: view, rows: int64(len(ids))}
		for _, id := range ids {
			c.identities.Add(0, id)
		}
		return c
	}
	for name, c := range map[string]struct {
		had, has               rowStats
		stable, doubt, certain bool
	}{
		"the same rows in another view": {had: of("", 1, 2), has: of("b", 2, 1), stable: true},
		"an earlier release's count":    {had: rowStats{rows: 2}, has: of("b", 2, 1), stable: true},
		"a lost row":                    {of("a", 1), of("a", 1, 2), true, true, true},
		"one lost and one doubled":      {of("a", 1, 1), of("a", 1, 2), true, true, true},
		"a lost row in another view":    {of("", 1), of("b", 1, 2), true, true, false},
		"an unstable filter":            {of("a", 1), of("a", 1, 2), false, true, false},
	} {
		got := (&source{stable: c.stable}).judge(c.had, c.has)
		if (got.Doubt != "") != c.doubt || got.Certain != c.certain {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
