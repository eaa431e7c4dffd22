package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Table is the outcome for one source table, query or set of files.
type Table struct {
	Source string `json:"source"`
	Target string `json:"target"`
	// Address is the target with its server, as a run into that table alone would name it.
	Address string  `json:"address,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Reason says why it is not verified.
	Reason string `json:"reason"`

	NumReads    int64 `json:"numReads"`
	NumWrites   int64 `json:"numWrites"`
	NumErrors   int64 `json:"numErrors"`
	NumFiltered int64 `json:"numFiltered"`
	// NumDeleted is set by a mirror.
	NumDeleted int64 `json:"numDeleted,omitempty"`

	Fingerprint Fingerprint `json:"fingerprint"`
	// Changes are set by a follower.
	*Changes
	// Comparison is set if the table is one of several that were compared with their sources.
	*Comparison
}

// AddressOf returns the full name of one of a run's tables, even if its report gave none.
func (d *Document) AddressOf(t *Table) string {
	switch {
	case t.Address != "":
		return t.Address
	case len(d.Tables) == 1 && d.Target != "":
		return d.Target
	}
	return strings.TrimSpace(d.Target + " " + t.Target)
}

// Targets returns an entry for each table or folder that the run wrote or checked, in the order of their addresses.
// One that had several sources has the sums of their counts, and the worst of their verdicts.
func (d *Document) Targets() []Table {
	tables := d.Tables
	if len(tables) == 0 {
		tables = []Table{{
			Address: d.Target, Source: d.Source, Verdict: d.Verdict, Reason: cmp.Or(d.Error, d.Reason),
			NumReads: d.NumReads, NumWrites: d.NumWrites, NumErrors: d.NumErrors, NumFiltered: d.NumFiltered,
		}}
	}
	byAddress := map[string]Table{}
	for _, t := range WorstFirst(tables) {
		t.Address = d.AddressOf(&t)
		if worst, ok := byAddress[t.Address]; ok {
			worst.NumReads += t.NumReads
			worst.NumWrites += t.NumWrites
			worst.NumErrors += t.NumErrors
			worst.NumFiltered += t.NumFiltered
			t = worst
		}
		byAddress[t.Address] = t
	}
	delete(byAddress, "")
	return slices.SortedFunc(maps.Values(byAddress), func(a, b Table) int { return strings.Compare(a.Address, b.Address) })
}

// Proves reports whether the run verified one of its targets, and left the rows there.
func (d *Document) Proves(t *Table) bool {
	discarded := d.Copies() && !d.Verdict.Good() && t.NumWrites == 0 && t.NumReads > 0
	return t.Verdict == Verified && d.State != Running && !discarded
}

// An Omission is something of the source that a copy does not carry over.
type Omission struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// WorseThan orders the verdicts as [Verdicts] lists them.
func (v Verdict) WorseThan(other Verdict) bool {
	return slices.Index(Verdicts, v) > slices.Index(Verdicts, other)
}
