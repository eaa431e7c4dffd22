package rerun

import (
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/verify"
)

func TestTheFirstRuleThatFitsDecides(t *testing.T) {
	const old = 13 * time.Hour
	var (
		some      = func() verify.Share { return verify.Some }
		none      = func() verify.Share { return verify.None }
		unknown   = func() verify.Share { return verify.Unknown }
		rewritten = func() bool { return true }
		changed   = func() string { return "the source has changed" }

		preSQL, upserts = connector.Effects{PreSQL: true, Deletes: true}, connector.Effects{Upserts: true}
		harmless        = connector.Effects{PreSQL: true}
		empties, files  = connector.Effects{PreSQL: true, Deletes: true, Empties: true}, connector.Effects{Commit: connector.Staged}
	)
	for want, cases := range map[Action][]Facts{
		New: {
			{Standing: NoRun, Resume: true},
			{Standing: Finished},
			{Standing: Finished, Scheduled: true, Fresh: true},
			{Standing: Finished, Scheduled: true, Effects: preSQL},
			{Standing: Finished, Scheduled: true, Effects: upserts},
			{Standing: Finished, Scheduled: true, Share: none},
			{Standing: Unreported, Age: old},
			{Standing: Finished, Unheard: true, Age: old},
			{Standing: Finished, Unheard: true, Effects: empties},
			{Standing: Finished, Unheard: true, Incremental: true},
			{Standing: Finished, Unheard: true, Share: none},
			{Standing: Finished, Unheard: true, Fresh: true},
			{Standing: Finished, Scheduled: true, Share: some, Effects: connector.Effects{Ignores: true}},
			{Standing: Unreported, FilesChanged: rewritten, Effects: upserts},
			{Standing: Unreported, Judged: true, Share: none},
			{Standing: Unreported, Unmoved: true, Effects: harmless},
		},
		Recall: {
			{Standing: Finished, Scheduled: true},
			{Standing: Finished, Scheduled: true, Share: unknown},
			{Standing: Unreported, Effects: empties},
			{Standing: Finished, Unheard: true},
			{Standing: Finished, Ours: true, Fresh: true},
		},
		StartOver: {
			{Standing: Unfinished, RefreshFailed: true},
			{Standing: Unfinished, Fresh: true},
			{Standing: Unfinished, Scheduled: true, Share: none},
			{Standing: Unfinished, Effects: empties},
			{Standing: Unfinished, Scheduled: true, PreSQLFailed: true},
			{Standing: Unfinished, Age: old, Effects: preSQL},
			{Standing: Unfinished, Age: old, Effects: upserts},
			{Standing: Unfinished, OverLimit: true, Effects: preSQL},
			{Standing: Unfinished, Share: some, Effects: files},
			{Standing: Unfinished, Obstacle: changed, Effects: upserts},
			{Standing: Posted, Age: old},
			{Standing: Unfinished, OverLimit: true, Effects: harmless}, // until its rows are found after preSql
			{Standing: Unfinished, AllDirty: true, Effects: upserts},
			{Standing: Unfinished, Unplanned: true, Incremental: true},
			{Standing: Unfinished, Scheduled: true, Cleared: true, Effects: empties},
			{Standing: Posted, FilesChanged: rewritten, Effects: preSQL},
			{Standing: Posting, Obstacle: changed, Effects: connector.Effects{Commit: connector.Staged, Empties: true}},
			{Standing: Posted, Judged: true, Share: none},
		},
		Ask: {
			{Standing: Unfinished, Age: old},
			{Standing: Unfinished, OverLimit: true},
			{Standing: Posted, FilesChanged: rewritten},
			{Standing: Posted, Judged: true, Share: some},
			{Standing: Posting, FilesChanged: rewritten, Effects: files},
			{Standing: Unfinished, Share: some, Effects: upserts},
			{Standing: Posting, PostSQLInDoubt: true, Effects: empties},
		},
		Refuse: {
			{Standing: Unfinished, Obstacle: changed},
			{Standing: Unreported, FilesChanged: rewritten},
			{Standing: Posting, Obstacle: changed, Effects: files},
			{Standing: Finished, Scheduled: true, FilesChanged: rewritten},
			{Standing: Unreported, Unmoved: true},
			{Standing: Unfinished, Obstacle: changed, Resume: true, Effects: upserts},
			{Standing: Unfinished, Obstacle: changed, Age: old},
		},
		Repair: {
			{Standing: Finished, Scheduled: true, Share: some},
		},
		Resume: {
			{Standing: Unfinished},
			{Standing: Unfinished, Ours: true, Fresh: true, Effects: empties},
			{Standing: Unfinished, Share: unknown},
			{Standing: Unfinished, Scheduled: true, Age: old, Effects: empties},
			{Standing: Unfinished, Incremental: true, Age: old},
			{Standing: Unfinished, Resume: true, Share: some, OverLimit: true, Age: old},
			{Standing: Posting, Share: none, Effects: empties}, // postSql may have moved them
			{Standing: Posting, PostSQLInDoubt: true, Resume: true},
			{Standing: Posted, Judged: true, Share: none, Effects: connector.Effects{PostSQL: true, Calls: true}},
		},
	} {
		for _, f := range cases {
			f.Wrote = true
			if f.Share == nil {
				f.Share = func() verify.Share { return verify.All }
			}
			if f.Obstacle == nil {
				f.Obstacle = func() string { return "" }
			}
			if f.FilesChanged == nil {
				f.FilesChanged = func() bool { return false }
			}
			if got := Decide(f); got.Action != want || want != New && got.Why == "" {
				t.Errorf("%+v gives %+v, want the action %d and a reason", f, got, want)
			}
		}
	}
}

func TestRowsThatPreSQLLeavesStopANewRun(t *testing.T) {
	for _, c := range []struct {
		facts    Facts
		share    verify.Share
		obstacle string
		want     Action
	}{
		{Facts{Standing: Unfinished}, verify.All, "", Ask},
		{Facts{Standing: Unfinished}, verify.Unknown, "the source has changed", Refuse},
		{Facts{Standing: Finished}, verify.All, "", Recall},
		{Facts{Standing: Finished}, verify.Some, "", Repair},
		{Facts{Standing: Unreported, Unmoved: true}, verify.All, "", Refuse},
	} {
		f := c.facts
		f.Effects.PreSQL = true
		f.Share = func() verify.Share { return c.share }
		f.Obstacle = func() string { return c.obstacle }
		f.FilesChanged = func() bool { return false }
		if got := DecideOnLeftover(f, Choice{StartOver, "why"}); got.Action != c.want {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

func TestARunThatWroteNothingStartsOverWhenItsHiddenFilesAreGone(t *testing.T) {
	got := Decide(Facts{
		Standing:     Posting,
		Effects:      connector.Effects{Commit: connector.Staged},
		Obstacle:     func() string { return "its hidden files are gone" },
		FilesChanged: func() bool { return false },
	})
	if got.Action != StartOver {
		t.Errorf("got %+v", got)
	}
}
