package engine

import (
	"encoding/json"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/jobfile"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/test/released"
)

// A releasedJob is a job file or a copy, with the keys that the first release gave it.
type releasedJob struct {
	Name     string
	File     json.RawMessage
	Options  job.Options
	Copy     *connector.Copy
	Identity report.Identity
	Keys     releasedKeys
}

type releasedKeys struct{ Job, Records, Position string }

// Ledgers, targets and Temporal hold these keys, so a job that loses them copies its rows again.
func TestJobsKeepTheirReleasedKeys(t *testing.T) {
	var samples []releasedJob
	if err := json.Unmarshal(released.Sample(t, "keys.json"), &samples); err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		t.Run(sample.Name, func(t *testing.T) {
			recipe := job.Recipe{Path: "job.json", Text: sample.File, Options: sample.Options, Copy: sample.Copy}
			j, err := jobfile.FromRecipe(recipe, new(secret.Scrubber))
			if err != nil {
				t.Fatal(err)
			}
			k := jobkey.Of(j, sample.Identity)
			got := releasedKeys{Job: k.Job, Records: k.Records, Position: k.Position}
			if got != sample.Keys {
				t.Errorf("the keys are %+v, and were %+v", got, sample.Keys)
			}

			runner, err := New(j, Options{Identity: &sample.Identity, Secrets: new(secret.Scrubber)})
			if err != nil {
				t.Fatal(err)
			}
			if runner.Key() != sample.Keys.Job {
				t.Errorf("its workflow is named for %s, and was for %s", runner.Key(), sample.Keys.Job)
			}
		})
	}
}
