package attempt

import (
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A packet is a block, with what was worked out while it was in the reader's cache.
type packet struct {
	*connector.Block
	// cast has the rows as the target is to have them, and hashes their hashes, except for
	// those that are inexact. It is nil if transformers must see the rows first.
	cast    *record.Batch
	hashes  []record.Hash
	inexact []bool
	// proofs has the hashes of a Repeatable split's rows as the source gave them.
	proofs []record.Hash
	// identities has the hashes of what tells them apart in the source.
	identities []record.Hash
	spare      *record.Batch
}

func (l *Route) spareParcel() *packet {
	if p, ok := l.bufferPools.packets.Get().(*packet); ok {
		return p
	}
	width := len(l.Source.Columns())
	return &packet{Block: connector.NewBlock(width), spare: record.NewBatch(width)}
}

// exactFrom counts, up to a limit, the rows from one on that were cast exactly.
func (p *packet) exactFrom(row, most int) (n int) {
	for n < most && row+n < len(p.inexact) && !p.inexact[row+n] {
		n++
	}
	return n
}

// A packer fills packets. It leaves out the work for which a field is nil.
type packer struct {
	cast                       *record.BatchCast
	hasher, prover, identifier *record.Hasher
	// sameProofs is set if the proofs serve as identities too.
	sameProofs bool
}

func (a *attempt) newPacker() (k packer) {
	if a.chain == nil {
		casts, _ := a.route.newCasts(a.Casts)
		k.cast = record.NewBatchCast(casts)
	}
	if a.hasher == nil { // in a rehearsal
		return k
	}
	k.hasher = record.NewHasher(a.route.Columns, a.route.Unverified)
	if a.split.Order == connector.Repeatable {
		k.prover = record.NewHasher(a.route.Source.Columns(), nil)
	}
	if counter, ok := a.route.Source.(connector.Snapshotter); ok && counter.Identity() != nil {
		k.identifier = record.HasherOf(a.route.Source.Columns(), counter.Identity())
		k.sameProofs = k.prover != nil && len(counter.Identity()) == len(a.route.Source.Columns())
	}
	return k
}

func (k *packer) fill(p *packet) {
	p.proofs = p.proofs[:0]
	if k.prover != nil {
		p.proofs = k.prover.AppendHashes(p.proofs, p.Rows(0, p.Len()))
	}
	p.identities = p.identities[:0]
	switch {
	case k.sameProofs:
		p.identities = append(p.identities, p.proofs...)
	case k.identifier != nil:
		p.identities = k.identifier.AppendHashes(p.identities, p.Rows(0, p.Len()))
	}
	if k.cast == nil {
		return
	}
	p.cast, p.inexact = k.cast.Apply(p.Batch, p.spare, p.inexact)
	for _, flaw := range p.Flaws {
		p.inexact[flaw.Row] = true
	}
	if k.hasher != nil {
		p.hashes = k.hasher.AppendHashes(p.hashes[:0], p.cast.Rows(0, p.Len()))
	}
}
