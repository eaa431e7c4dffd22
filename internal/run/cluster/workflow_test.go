package cluster

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

var quiet = debugLog{slog.New(slog.DiscardHandler)}

// The histories are a real server's, with their payloads cut. A release adds to them, and removes none.
func TestStoredHistoriesReplay(t *testing.T) {
	histories, _ := filepath.Glob("testdata/*.json")
	if len(histories) == 0 {
		t.Fatal("there are no histories")
	}
	for _, history := range histories {
		replayer := worker.NewWorkflowReplayer()
		registerWorkflows(replayer)
		if err := replayer.ReplayWorkflowHistoryFromJSONFile(quiet, history); err != nil {
			t.Errorf("%s: %v", history, err)
		}
	}
}

func TestAChangedWorkflowDoesNotReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, request sealed) (sealed, error) {
		_ = workflow.Sleep(ctx, lostAfter)
		return leadRun(ctx, request)
	}, workflow.RegisterOptions{Name: runWorkflow})
	if err := replayer.ReplayWorkflowHistoryFromJSONFile(quiet, "testdata/run_finished.json"); err == nil {
		t.Error("a workflow with one more step replayed")
	}
}
