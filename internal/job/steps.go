package job

import (
	"github.com/waybill-sync/waybill/internal/connector/config"
)

// A Transformer is a step that each row takes, as the file gives it. Package
// transform knows what the names mean.
type Transformer struct {
	Name config.Phrase
	// Parameters has those keys of "parameter" that hold one value.
	Parameters map[string]config.Phrase
	Paras      []string
	// Place is that of "parameter".
	Place config.Place
}

// AddedColumn is the parameter with which expr adds a column.
const AddedColumn = "add"

// A TotalKind is what a control total computes.
type TotalKind string

// The kinds of control total.
const (
	Sum       TotalKind = "sum"
	Min       TotalKind = "min"
	Max       TotalKind = "max"
	Avg       TotalKind = "avg"
	Nulls     TotalKind = "nulls"
	Histogram TotalKind = "histogram"
	Distinct  TotalKind = "distinct"
	Quantiles TotalKind = "quantiles"
)

// A Total is a control total: an aggregate of one column over the rows written.
type Total struct {
	Name   config.Phrase
	Kind   TotalKind
	Column config.Phrase
}
