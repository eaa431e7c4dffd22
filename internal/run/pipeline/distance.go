package pipeline

import (
	"context"
	"fmt"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
)

// widen overlaps the round trips to a far server: a copy that may gets more channels, and several of a choice of
// tables are prepared at a time.
func (p *Pipeline) widen(ctx context.Context) {
	p.sourcesAtOnce, p.targetsAtOnce, p.reserved = 1, 1, false
	channels := connector.FarChannels(len(p.Routes), p.Job.Channels, p.Job.MostChannels)
	several := p.Job.ChoosesTables() && len(p.Routes) > 1
	if p.Distributed || len(p.Routes) == 0 || !several && channels == p.Job.Channels {
		return
	}
	source, target := p.pools()
	if target == nil { // files take memory for each channel
		return
	}
	farSource, farTarget := askBoth(source, target, func(pool connector.Pool) bool { return pool.Far(ctx) })
	if !farSource && !farTarget || !p.Reserve(ctx, channels) {
		return
	}
	p.Far = true
	if several && farSource {
		p.sourcesAtOnce = channels
	}
	if several && farTarget {
		p.targetsAtOnce = channels
	}
	if channels > p.Job.Channels {
		p.Log.Info(fmt.Sprintf("using %d channels, because a server is far away; --channels sets another number", channels))
		widened := *p.Job
		widened.Channels = channels
		p.Job = &widened
	}
}

// pools returns nil for an end that is no server.
func (p *Pipeline) pools() (source, target connector.Pool) {
	source, _ = p.Routes[0].Source.(connector.Pool)
	target, _ = p.Targets[0].(connector.Pool)
	return source, target
}

// Reserve opens the connections of both ends for so many channels, or else of neither, since the two may share one limit.
func (p *Pipeline) Reserve(ctx context.Context, channels int) bool {
	if p.reserved {
		return true
	}
	source, target := p.pools()
	forSource, forTarget := askBoth(source, target, func(pool connector.Pool) bool { return pool.Reserve(ctx, channels) })
	p.reserved = forTarget && (forSource || source == nil)
	for _, pool := range []connector.Pool{source, target} {
		if pool != nil && !p.reserved {
			pool.Unreserve()
		}
	}
	return p.reserved
}

// askBoth puts a question to both ends at once. The answer of one that is nil is no.
func askBoth(source, target connector.Pool, ask func(connector.Pool) bool) (fromSource, fromTarget bool) {
	pools, answers := [2]connector.Pool{source, target}, [2]bool{}
	_ = panics.Range(len(pools), len(pools), func(i int) error { // no is always a safe answer
		answers[i] = pools[i] != nil && ask(pools[i])
		return nil
	})
	return answers[0], answers[1]
}

// EachRoute calls work with the index of each route, for several at a time if their server is far away.
func (p *Pipeline) EachRoute(work func(route int) error) error {
	return panics.Range(len(p.Routes), p.sourcesAtOnce, work)
}

// EachTarget does the same for the targets.
func (p *Pipeline) EachTarget(work func(target int) error) error {
	return panics.Range(len(p.Targets), p.targetsAtOnce, work)
}
