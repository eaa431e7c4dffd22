package files

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// Flush implements [connector.Stager]. A run of no rows still leaves a file, unless that would need a partition.
// One that is to leave a single file joins its parts, if it had to write several.
func (t *Target) Flush(ctx context.Context) error {
	parts := t.stage.parts()
	if len(t.keys) > 0 || len(parts) == 1 || len(parts) > 1 && t.config.Mode != Overwrite {
		return nil
	}
	whole, err := t.createPart(ctx)
	if err != nil {
		return err
	}
	defer whole.upload.Abort()
	for _, p := range parts {
		if err := t.pour(ctx, p, whole); err != nil {
			return err
		}
	}
	if err := whole.close(); err != nil {
		return err
	}
	return t.stage.write(ctx, slotFile{Slot: sealSlot, Parts: []part{whole.part}}, true)
}

func (t *Target) pour(ctx context.Context, from part, into *openPart) error {
	fields := make([]int, len(t.fields))
	for i := range fields {
		fields[i] = i
	}
	reader, err := t.writer.ReadBack(ctx,
		[]store.File{{Store: t.store, Path: t.stage.path(from.Name), Size: from.Length}}, fields)
	if err != nil {
		return err
	}
	out := connector.NewEmitter(connector.NewBlock(len(fields)), 0, func(block *connector.Block) (*connector.Block, error) {
		defer block.Reset()
		if len(block.Flaws) > 0 {
			return block, errFileLost
		}
		return block, into.encoder.Write(block.Rows(0, block.Len()))
	})
	if err := reader.Read(ctx, 0, 0, out); err != nil {
		return err
	}
	return out.Flush()
}
