package connector

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A SchemaProvider is a Target of `waybill copy` whose database lets waybill create, widen and replace tables.
type SchemaProvider interface {
	// Schema is given all of the copy's tables, which come from one Open of one writer. It returns nil for a job file.
	Schema(tables []TablePair) SchemaEditor
}

// A TablePair is one table of a copy.
type TablePair struct {
	Source Source
	Target Target
	// Columns describe the rows that the target gets.
	Columns []record.Column
}

// A SchemaEditor does what a copy needs of its target's database besides writing rows. Its plans have an entry for
// each of its tables. Every method is safe to repeat, also in another process.
type SchemaEditor interface {
	// Plan compares the tables with their sources, and changes nothing.
	Plan(ctx context.Context) ([]TablePlan, error)
	// Script returns the statements that Create and Build would run, and fills in the plans as Create does.
	Script(ctx context.Context, plans []TablePlan) ([]string, error)
	// Create makes the missing tables, the added columns and the staging tables. It fills in the plans' Steps
	// and Omissions, and calls save before it does anything that could not be worked out again.
	Create(ctx context.Context, plans []TablePlan, channels int, save func(context.Context) error) error
	// Stage decides whether a target that is opened from now on is its table or that table's staging table.
	Stage(table int, staged bool)
	// Switch moves the rows of some staging tables into their tables, and saves the markers, in one transaction.
	Switch(ctx context.Context, tables []int, markers []HookMarker) error
	// Discard drops the staging tables of some tables.
	Discard(ctx context.Context, tables []int) error
	// Build runs the Steps of some tables, and moves their sequences past their rows. It tells failed of each
	// table that it cannot complete, and goes on with the others.
	Build(ctx context.Context, plans []TablePlan, tables []int, options BuildOptions) error
	// Parents returns, for each table, those that its foreign keys refer to.
	Parents(ctx context.Context) ([][]int, error)
}

// BuildOptions say how tables are completed. The functions are never called at the same time.
type BuildOptions struct {
	Channels int
	// Failed is told why a table cannot be completed, and Warn of what a person should look into.
	Failed func(table int, err error)
	Warn   func(text string)
}

// A TablePlan is what a copy does to one of its tables. It is stored with the run.
type TablePlan struct {
	// Source names the table, and Rows is a guess at its size.
	Source string `json:"source"`
	Rows   int64  `json:"rows,omitempty"`

	// Create is set if the target lacked the table. Add has the columns that only the source has, and
	// Spare those that only the target has.
	Create bool     `json:"create,omitempty"`
	Add    []string `json:"add,omitempty"`
	Spare  []string `json:"spare,omitempty"`

	// Mirror is set if only its differences are written, so that it has no splits.
	Mirror bool `json:"mirror,omitempty"`
	// Group, if not 0, has its rows go to a staging table. The tables of one group are switched together.
	Group int `json:"group,omitempty"`
	// After has the tables that must have all their rows before it gets any.
	After []int `json:"after,omitempty"`

	// Steps complete a new table once it has its rows.
	Steps     []Step     `json:"steps,omitempty"`
	Omissions []Omission `json:"notCopied,omitempty"`
}

// A Step adds an index or a constraint to a table. Only the connector that made it reads it.
type Step struct {
	// Kind and Name are as in an [Omission]. Object is the name that it has in the target.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Object string `json:"object"`
	SQL    string `json:"sql"`
	// Probe, if set, is a query that gives a row if the rows do not allow the step.
	Probe string `json:"probe,omitempty"`
	// Parent is set on a foreign key. It is the quoted name of the table that it refers to.
	Parent string `json:"parent,omitempty"`
	// Shared is set if it can run beside the table's other steps.
	Shared bool `json:"shared,omitempty"`
}

// An Omission is something of the source that a copy does not carry over.
type Omission struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// A TableLister is a Target that can tell which tables its database or folder has.
type TableLister interface {
	// OtherTables returns those that the copy's patterns pick, but that are not among its targets.
	OtherTables(ctx context.Context) ([]string, error)
}

// A ReferenceChecker is an open Target that other tables may refer to.
type ReferenceChecker interface {
	// CheckUnreferenced fails if a table that is not among the job's refers to a row by any of
	// some columns, or by any at all if those are nil.
	CheckUnreferenced(ctx context.Context, row StoredRow, columns []int) error
}
