package report

import "slices"

// WorstFirst returns the tables in a new slice, the worst first and otherwise in their order.
func WorstFirst(tables []Table) []Table {
	sorted := slices.Clone(tables)
	slices.SortStableFunc(sorted, func(a, b Table) int {
		return slices.Index(Verdicts, b.Verdict) - slices.Index(Verdicts, a.Verdict)
	})
	return sorted
}

// Worst returns the first of the tables that have the worst verdict, or the zero value if there are none.
func Worst(tables []Table) Table {
	if len(tables) == 0 {
		return Table{}
	}
	return WorstFirst(tables)[0]
}
