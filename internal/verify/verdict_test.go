package verify_test

import (
	"testing"

	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/verify"
)

func rows(hashes ...uint64) *accumulator.Fingerprint {
	var f accumulator.Fingerprint
	for _, hash := range hashes {
		f.Add(0, hash)
	}
	return &f
}

func TestVerdicts(t *testing.T) {
	counts := counters.Counts{Read: 4, Written: 2, Dirty: 1, Filtered: 1, Sent: *rows(10, 200)}
	for name, c := range map[string]struct {
		evidence verify.Evidence
		want     report.Verdict
	}{
		"the same rows":                  {verify.Evidence{Found: rows(200, 10), Unforeseen: []string{"id"}}, report.Verified},
		"not read back":                  {verify.Evidence{Unread: "why"}, report.Balanced},
		"no column to compare":           {verify.Evidence{Found: rows(10, 200), Blind: true}, report.Balanced},
		"a changed row":                  {verify.Evidence{Found: rows(10, 201), Shared: true, Hides: "why"}, report.Mismatch},
		"a value that the target chose":  {verify.Evidence{Found: rows(10, 201), Unforeseen: []string{"id"}}, report.Balanced},
		"a lost row":                     {verify.Evidence{Found: rows(10), Shared: true, Unforeseen: []string{"id"}}, report.Mismatch},
		"a policy that shows nothing":    {verify.Evidence{Found: rows(), Hides: "why"}, report.Balanced},
		"another writer's row":           {verify.Evidence{Found: rows(10, 200, 5), Shared: true}, report.Balanced},
		"an extra row in waybill's file": {verify.Evidence{Found: rows(10, 200, 0)}, report.Mismatch},
	} {
		c.evidence.Counts = counts
		if verdict, reason := verify.Judge(c.evidence); verdict != c.want || (reason == "") != (verdict == report.Verified) {
			t.Errorf("%s: got %s (%s), want %s", name, verdict, reason, c.want)
		}
		c.evidence.Counts.Read++
		if verdict, _ := verify.Judge(c.evidence); verdict != report.Mismatch {
			t.Errorf("%s, with a row unaccounted for: got %s", name, verdict)
		}
	}
}

func TestTheWorseOfTheSourceAndTargetChecksDecides(t *testing.T) {
	doubt := connector.Confirmation{Doubt: "short"}
	certain := connector.Confirmation{Doubt: "short", Certain: true}
	for _, c := range []struct {
		source       connector.Confirmation
		target, want report.Verdict
	}{
		{connector.Confirmation{}, report.Verified, report.Verified},
		{doubt, report.Verified, report.Balanced},
		{doubt, report.Mismatch, report.Mismatch},
		{certain, report.Balanced, report.Mismatch},
		{certain, report.Failure, report.Failure},
	} {
		if got, _ := verify.Heed(c.source, c.target, ""); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
