package transform

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/run/transform/expression"
)

func expr(t *job.Transformer) (recipe, error) {
	switch keys := strings.Join(slices.Sorted(maps.Keys(t.Parameters)), " "); {
	case len(t.Paras) > 0:
	case keys == "where":
		tree, err := expression.Parse(t.Parameters["where"])
		return keeping(tree), err
	case keys == "column value", keys == "columnIndex value", keys == job.AddedColumn+" value":
		tree, err := expression.Parse(t.Parameters["value"])
		return computing(tree, cmp.Or(t.Parameters["column"], t.Parameters[columnIndex]), t.Parameters[job.AddedColumn]), err
	}
	return nil, t.Place.Errorf(`expr takes {"where": …} to keep rows, ` +
		`{"column": …, "value": …} to change a column, or {"add": …, "value": …} to add one`)
}

func keeping(tree expression.Tree) recipe {
	return func(columns *[]record.Column, options record.CastOptions) (func() Stage, error) {
		in := *columns
		_, err := tree.Condition(in, options)
		return func() Stage {
			condition, _ := tree.Condition(in, options) // it compiled above
			return rowFunc(func(row *Row) error {
				switch v, err := condition.Eval(row.values); {
				case err != nil:
					return &RejectionError{Err: err}
				case v.N == 0:
					return ErrDrop
				}
				return nil
			})
		}, err
	}
}

// computing sets the column that is changed or, if that is the zero phrase, one that is added.
func computing(tree expression.Tree, changed, added config.Phrase) recipe {
	return func(columns *[]record.Column, options record.CastOptions) (func() Stage, error) {
		in, column := slices.Clone(*columns), len(*columns)
		term, err := tree.Compile(in, options)
		switch {
		case err != nil:
		case changed != config.Phrase{}:
			column, err = config.FindColumn(record.Names(in), changed)
		case added.Text == "" || slices.ContainsFunc(in, func(c record.Column) bool {
			return strings.EqualFold(c.Name, added.Text)
		}):
			err = added.Place.Errorf("needs a name that no other column has")
		default:
			*columns = append(*columns, record.Column{Name: added.Text})
		}
		if err != nil {
			return nil, err
		}
		name := (*columns)[column].Name
		retype(*columns, column,
			record.Type{
				Kind:   cmp.Or(term.Type.Kind, record.Any),
				Zone:   term.Type.Zone,
				Format: term.Type.Format,
				Elem:   term.Type.Elem,
			})
		return func() Stage {
			term, _ := tree.Compile(in, options) // it compiled above
			return rowFunc(func(row *Row) error {
				v, err := term.Eval(row.values)
				if err != nil {
					return &RejectionError{Column: name, Err: err}
				}
				row.Set(column, v)
				return nil
			})
		}, nil
	}
}
