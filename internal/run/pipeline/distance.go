package pipeline

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
)

// widen has a choice of tables worked on several at a time if a server is far away, so that their round trips overlap.
func (p *Pipeline) widen(ctx context.Context) {
	p.sourcesAtOnce, p.targetsAtOnce = 1, 1
	if !p.Job.ChoosesTables() || len(p.Routes) < 2 || p.Distributed {
		return
	}
	source, pooled := p.Routes[0].Source.(connector.Pool)
	if !pooled {
		return
	}
	target, pooled := p.Targets[0].(connector.Pool)
	farSource, farTarget := source.Far(ctx), pooled && target.Far(ctx)
	channels := connector.FarChannels(len(p.Routes), p.Job.Channels, p.Job.MostChannels)
	if !farSource && !farTarget || !source.Reserve(ctx, channels) {
		return
	}
	if farSource {
		p.sourcesAtOnce = channels
	}
	if !pooled || !target.Reserve(ctx, channels) { // files take memory for each channel
		return
	}
	if farTarget {
		p.targetsAtOnce = channels
	}
	if channels > p.Job.Channels {
		p.Log.Info(fmt.Sprintf("using %d channels, because a server is far away; --channels sets another number", channels))
		widened := *p.Job
		widened.Channels = channels
		p.Job = &widened
	}
}

// EachRoute calls work with the index of each route, for several at a time if their server is far away.
func (p *Pipeline) EachRoute(work func(route int) error) error {
	return panics.Range(len(p.Routes), p.sourcesAtOnce, work)
}

// EachTarget does the same for the targets.
func (p *Pipeline) EachTarget(work func(target int) error) error {
	return panics.Range(len(p.Targets), p.targetsAtOnce, work)
}
