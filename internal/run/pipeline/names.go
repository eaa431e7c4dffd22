package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/run/runenv"
)

// NameEnds puts the names of the source and the target in the run's document.
func (p *Pipeline) NameEnds() {
	source := p.Secrets.Scrub(Describe(p.Routes))
	target := p.Secrets.Scrub(cmp.Or(Describe(p.Targets), p.Job.Writer.Name))
	if p.Job.ChoosesTables() { // whose names must not change when a table comes or goes
		source, target = p.Secrets.Scrub(p.Job.Reader.Name), p.Secrets.Scrub(p.Job.Writer.Name)
	}
	p.Monitor.Edit(func(d *report.Document) { d.Source, d.Target = source, target })
}

// NameColumns does so for the columns of the first sink.
func (p *Pipeline) NameColumns() {
	p.Monitor.Edit(func(d *report.Document) { d.Columns = record.Names(p.Sinks[0].Info.Columns) })
}

// Describe names one end for people.
func Describe[T interface{ Name() string }](parts []T) string {
	switch len(parts) {
	case 0:
		return ""
	case 1:
		return parts[0].Name()
	}
	return fmt.Sprintf("%s and %d more", parts[0].Name(), len(parts)-1)
}

// ShortName leaves out the server.
func ShortName(end interface{ Name() string }) string {
	if table, ok := end.(connector.NamedTable); ok {
		return table.TableName()
	}
	return end.Name()
}

// Namespace spells where the servers find those of the job's tables that are not where its text suggests.
func (p *Pipeline) Namespace(ctx context.Context) (string, error) {
	var open []connector.Source
	for _, route := range p.Routes {
		open = append(open, route.Source)
	}
	written := p.Targets
	if p.Job.ChoosesTables() { // which all have the same
		open, written = open[:min(len(open), 1)], written[:1]
	}
	sources, err := namespacesOf(ctx, "source", open)
	if err != nil {
		return "", err
	}
	targets, err := namespacesOf(ctx, "target", written)
	return sources + targets, err
}

func namespacesOf[T any](ctx context.Context, end string, parts []T) (string, error) {
	var spelled strings.Builder
	for i, part := range parts {
		table, ok := any(part).(connector.Namespaced)
		if !ok {
			continue
		}
		namespace, err := table.Namespace(ctx)
		if err != nil {
			return "", runenv.Blame(end, err)
		}
		if namespace != "" {
			fmt.Fprintf(&spelled, "%s %d %q\n", end, i, namespace)
		}
	}
	return spelled.String(), nil
}
