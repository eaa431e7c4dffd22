package connector

import (
	"context"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A SchemaProvider is a Target whose database lets `waybill copy` create, widen and replace tables.
type SchemaProvider interface {
	// Schema is given all of the copy's tables, whose targets come from one Open of one writer.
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
	// Plan compares the tables with their sources, and changes nothing. It fails if the copy would do harm.
	Plan(ctx context.Context) ([]TablePlan, error)
	// Script returns the statements that Create and Build would run, and fills in the plans as Create does.
	Script(ctx context.Context, plans []TablePlan) ([]string, error)
	// Create makes the missing tables, the added columns and the staging tables. It fills in the plans' Steps
	// and Omissions, and calls save before it does anything after which they could not be worked out again.
	Create(ctx context.Context, plans []TablePlan, channels int, save func(context.Context) error) error
	// Follow has each target that has a staging table write to that, once it is opened.
	Follow(plans []TablePlan)
	// StagedRows counts the rows of a staging table.
	StagedRows(ctx context.Context, table int) (int64, error)
	// Switch moves the rows of some staging tables into their tables, unless the marker shows that to be done.
	// It lets approve read the tables from within its transaction, which commits only if approve returns true.
	Switch(ctx context.Context, tables []int, marker HookMarker, approve func(within []Target) (bool, error)) error
	// Discard drops the staging tables of some tables.
	Discard(ctx context.Context, tables []int) error
	// Build runs the Steps of some tables, but for the foreign keys to the others, and moves their sequences past
	// their rows.
	Build(ctx context.Context, plans []TablePlan, tables []int, channels int) (BuildResult, error)
	// Parents returns, for each table, the others that its foreign keys refer to.
	Parents(ctx context.Context) ([][]int, error)
}

// A BuildResult is what could not be built.
type BuildResult struct {
	// Omissions are the steps that the target or the rows do not allow.
	Omissions []Omission
	// Failures has, by table, why another step failed.
	Failures map[int]error
	Warnings []string
}

// A TablePlan is what a copy does to one of its tables. It is stored with the run.
type TablePlan struct {
	// Source names the table, and Rows is a guess at its size.
	Source string `json:"source"`
	Rows   int64  `json:"rows,omitempty"`
	// Create is set if the target lacked the table, and Add has the columns that it lacked.
	Create bool     `json:"create,omitempty"`
	Add    []string `json:"add,omitempty"`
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

// A NamedTable is a Source or a Target that is one of the tables of a database or a folder.
type NamedTable interface {
	// TableName is Name without the server or the folder.
	TableName() string
}

// A ColumnLister is a Source or a Target that may have more columns than a copy uses.
type ColumnLister interface {
	// AllColumns returns none for a table that does not exist. It leaves out those that a target computes.
	AllColumns(ctx context.Context) ([]string, error)
}

// A TableLister is a Target that can tell which tables its database or folder has.
type TableLister interface {
	// OtherTables returns those that the copy's patterns pick, but that are not among some targets.
	OtherTables(ctx context.Context, targets []Target) ([]string, error)
}

// A ReferenceChecker is an open Target that other tables may refer to.
type ReferenceChecker interface {
	// CheckUnreferenced fails if a table that is not among the job's refers to a row by any of
	// some columns, or by any at all if those are nil.
	CheckUnreferenced(ctx context.Context, row StoredRow, columns []int) error
}
