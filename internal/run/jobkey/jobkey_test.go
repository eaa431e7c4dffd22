package jobkey_test

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/test/runtest"
)

func TestOnlyTheNightsOfAnIncrementalJobShareTheirRecords(t *testing.T) {
	f := runtest.New(t, 0, "t")
	for _, increment := range []*connector.Increment{nil, {Column: config.Phrase{Text: "id"}}} {
		f.Reader.Increment = increment
		first := jobkey.Of(f.Job(), report.Identity{ScheduleTime: "2026-03-01"})
		second := jobkey.Of(f.Job(), report.Identity{ScheduleTime: "2026-03-02"})
		if first.Job == second.Job || first.Position != second.Position || (first.Records == second.Records) != (increment != nil) {
			t.Errorf("with the increment %v, two nights have the keys %v and %v", increment, first, second)
		}
	}
}

func TestTheFirstNamespaceSettlesTheKeys(t *testing.T) {
	keys := jobkey.NewSet(runtest.New(t, 0, "t").Job(), report.Identity{})
	keys.Resolve("first")
	keys.Resolve("second")
	if keys.Keys != keys.Plain.In("first") || keys.Keys == keys.Plain || keys.Plain.In("") != keys.Plain {
		t.Errorf("the keys are %v, and the plain ones %v", keys.Keys, keys.Plain)
	}
}
