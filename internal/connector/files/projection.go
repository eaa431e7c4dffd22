package files

import (
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A projection picks and renames some columns of a file's rows.
type projection struct {
	width   int
	chosen  []connector.ChosenColumn
	columns []record.Column
	// constants, if set, has for each file the values of the columns that are counted after its own.
	constants [][]record.Value
}

func project(all []record.Column, choice *connector.ColumnChoice, table string) (*projection, error) {
	chosen, err := choice.Apply(table, record.Names(all))
	if err != nil {
		return nil, config.Place{}.Errorf("%w", err)
	}
	p := &projection{width: len(all), chosen: chosen}
	for _, c := range chosen {
		column := all[c.Index]
		column.Name = c.Name
		p.columns = append(p.columns, column)
	}
	return p, nil
}

// read emits the chosen columns of the rows that readAll gives. A nil projection has all of them.
func (p *projection) read(file int, out *connector.Emitter, readAll func(*connector.Emitter) error) error {
	if p == nil {
		return readAll(out)
	}
	all := connector.NewEmitter(connector.NewBlock(p.width), 0, func(block *connector.Block) (*connector.Block, error) {
		defer block.Reset()
		return block, p.emit(file, block, out)
	})
	if err := readAll(all); err != nil {
		return err
	}
	if extent := all.Extent(); extent != nil {
		out.SetExtent(*extent)
	}
	return all.Flush()
}

func (p *projection) emit(file int, block *connector.Block, out *connector.Emitter) error {
	flaws := block.Flaws
	for row, position := range block.Positions {
		own := 0
		for own < len(flaws) && flaws[own].Row == row {
			own++
		}
		p.emitRow(file, block, row, flaws[:own], out)
		flaws = flaws[own:]
		if err := out.EndRowAt(position); err != nil {
			return err
		}
	}
	return nil
}

func (p *projection) emitRow(file int, block *connector.Block, row int, flaws []connector.Flaw, out *connector.Emitter) {
	for _, flaw := range flaws {
		switch {
		case flaw.Column >= 0:
		case flaw.Err != nil:
			out.AddMalformed(flaw.Fields, flaw.Err)
			return
		default:
			out.Doubt(flaw.Fields, flaw.Doubt)
		}
	}
	for _, column := range p.chosen {
		if column.Index >= p.width {
			out.Add(p.constants[file][column.Index-p.width])
			continue
		}
		v := block.Value(row, column.Index)
		switch i := slices.IndexFunc(flaws, func(flaw connector.Flaw) bool { return flaw.Column == column.Index }); {
		case i < 0:
			out.Add(v)
		case flaws[i].Err != nil:
			out.AddUnreadable(v.B, flaws[i].Err)
		default:
			out.AddAltered(v)
		}
	}
}
