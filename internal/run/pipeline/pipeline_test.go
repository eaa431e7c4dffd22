package pipeline_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/memory"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/run/pipeline"
	"github.com/waybill-sync/waybill/internal/test/runtest"
	"github.com/waybill-sync/waybill/internal/verify"
)

func TestEachRouteIsBuiltToItsOwnTargetOrToTheOnlyOne(t *testing.T) {
	for want, targets := range map[string][]string{"a>a b>b ": {"a", "b"}, "a>b b>b ": {"b"}} {
		f := runtest.New(t, 1, "a", "b")
		f.Writer.Tables = targets
		pipe := f.Pipeline()
		runtest.Check(t, pipe.Open(t.Context()))
		runtest.Check(t, pipe.OpenSinks(t.Context(), "run"))
		runtest.Check(t, pipe.Build(make([]verify.Delivery, len(targets))))
		var got strings.Builder
		for _, route := range pipe.Routes {
			fmt.Fprintf(&got, "%s>%s ", route.Name(), route.Target.Name())
		}
		if got := strings.ReplaceAll(got.String(), "memory ", ""); got != want {
			t.Errorf("the routes are %s, want %s", got, want)
		}
	}
}

func TestSourcesOfOneTargetMustHaveTheSameColumnsInTheSameOrder(t *testing.T) {
	for want, columns := range map[string][]record.Column{
		"memory a gives 2 columns, but memory b gives 1": runtest.Columns[:1],
		"in another order": {runtest.Columns[1], runtest.Columns[0]},
	} {
		f := runtest.New(t, 0, "a", "b")
		f.Writer.Tables = []string{"a"}
		f.Source.Put("b", columns, nil)
		err := pipeline.Check(t.Context(), f.Job(), logs.Discard)
		if _, invalid := errors.AsType[*config.Error](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid job with %q", err, want)
		}
	}
}

func TestAFailureToOpenNamesItsEnd(t *testing.T) {
	f := runtest.New(t, 0, "t")
	f.Reader.Tables = []string{"missing"}
	if err := f.Pipeline().Open(t.Context()); !errors.Is(err, connector.ErrNoTable) || !strings.HasPrefix(err.Error(), "the source: ") {
		t.Errorf("got %v", err)
	}
}

func TestTheShapeChangesWithATargetsColumnsAndNotWithItsRows(t *testing.T) {
	f := runtest.New(t, 0, "t")
	shapeWith := func(columns []record.Column, rows []memory.Row) string {
		f.Target.Put("t", columns, rows)
		pipe := f.Pipeline()
		runtest.Check(t, pipe.Open(t.Context()))
		runtest.Check(t, pipe.OpenSinks(t.Context(), "run"))
		return pipe.Shape()
	}
	retyped := slices.Clone(runtest.Columns)
	retyped[1].Type.Kind = record.Bytes
	empty := shapeWith(runtest.Columns, nil)
	if shapeWith(runtest.Columns, runtest.Rows(1, 3)) != empty || shapeWith(retyped, nil) == empty {
		t.Error("the shape does not follow the columns alone")
	}
}

func TestASourceThatIsReadAgainIsComparedByItsContent(t *testing.T) {
	f := runtest.New(t, 3, "t")
	pipe := f.Pipeline()
	runtest.Check(t, pipe.Open(t.Context()))
	sum, err := pipeline.SumOf(t.Context(), pipe.Routes[0].Source)
	runtest.Check(t, err)
	for want, last := range map[bool]string{false: "row 3", true: "edited"} {
		f.Source.Put("t", runtest.Columns, append(runtest.Rows(1, 2), runtest.Row(3, last)))
		if changed, err := pipe.FilesChanged(t.Context(), []verify.Input{{Rows: 3, Content: sum}}); err != nil || changed != want {
			t.Errorf("with %q, changed is %t, %v", last, changed, err)
		}
	}
}

func TestACopyIsRefusedIfItsTargetWouldSwapColumns(t *testing.T) {
	f := runtest.New(t, 0, "t")
	f.Target.Put("t", []record.Column{runtest.Columns[1], runtest.Columns[0]}, nil)
	j := f.Job()
	runtest.Check(t, pipeline.Check(t.Context(), j, logs.Discard)) // a job file pairs them by position
	j.Recipe.Copy = new(connector.Copy)
	if err := pipeline.Check(t.Context(), j, logs.Discard); !strings.Contains(fmt.Sprint(err), "cannot pair them by name") {
		t.Errorf("got %v", err)
	}
}
