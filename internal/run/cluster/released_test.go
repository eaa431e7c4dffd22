package cluster

import (
	"context"
	"encoding/base64"
	"errors"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/waybill-sync/waybill/internal/test/released"
)

func TestReleasedPayloadsOpenWhole(t *testing.T) {
	released.OpensWhole[Request](t, "request.json")
	released.OpensWhole[status](t, "result.json")
	released.OpensWhole[assignment](t, "assignment.json")
}

func TestWhatTheReleaseSealedOpens(t *testing.T) {
	box, err := base64.StdEncoding.DecodeString(string(released.Sample(t, "request.sealed")))
	if err != nil {
		t.Fatal(err)
	}
	s, err := newSealer("example")
	if err != nil {
		t.Fatal(err)
	}
	request, err := unseal[Request](s, box)
	if err != nil {
		t.Fatal(err)
	}
	released.IsWhole(t, "request.json", request)
}

// A refusingTemporal notes the workflow that it is asked about.
type refusingTemporal struct {
	client.Client
	workflow string
}

var errRefused = errors.New("refused")

func (r *refusingTemporal) DescribeWorkflow(_ context.Context, id, _ string) (*client.WorkflowExecutionDescription, error) {
	r.workflow = id
	return nil, errRefused
}

func TestACommandLooksForTheWorkflowThatTheReleaseStarted(t *testing.T) {
	temporal := new(refusingTemporal)
	c := &Cluster{temporal: temporal, queue: "waybill"}
	_, err := c.Run(t.Context(), "63e7f2c9c94d73bfb7912bf9eeda5c59", new(Request), Watcher{})
	if !errors.Is(err, errRefused) {
		t.Fatalf("got %v, want the refusal", err)
	}
	if want := "waybill-63e7f2c9c94d73bfb7912bf9eeda5c59"; temporal.workflow != want {
		t.Errorf("it asked for %s, and the release for %s", temporal.workflow, want)
	}
}
