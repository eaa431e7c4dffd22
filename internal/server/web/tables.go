package web

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

const tablesPerPage = 100

// A tableList is one page of a run's tables, the worst first.
type tableList struct {
	Query  string
	Tables []report.Table
	// All counts the run's tables, and Found those that fit the query. First and Last number the ones shown.
	All, Found, First, Last int
	Previous, Next          string
}

// newTableList returns nil unless a run has several tables.
func newTableList(run *report.Document, query url.Values) *tableList {
	if len(run.Tables) < 2 {
		return nil
	}
	list := &tableList{Query: query.Get("table"), All: len(run.Tables)}
	words := ledger.WordsOf(list.Query)
	tables := slices.DeleteFunc(report.WorstFirst(run.Tables), func(t report.Table) bool {
		return !words.Match(t.Source + " " + t.Target + " " + string(t.Verdict))
	})
	list.Found = len(tables)

	number, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	last := max(len(tables)-1, 0)/tablesPerPage + 1
	number = min(max(number, 1), last)
	link := func(number int) string {
		return "?" + url.Values{"table": {list.Query}, "page": {strconv.Itoa(number)}}.Encode() + "#tables"
	}
	if number > 1 {
		list.Previous = link(number - 1)
	}
	if number < last {
		list.Next = link(number + 1)
	}
	list.First, list.Last = (number-1)*tablesPerPage+1, min(number*tablesPerPage, len(tables))
	list.Tables = tables[list.First-1 : list.Last]
	for i := range list.Tables {
		list.Tables[i].Address = run.AddressOf(&list.Tables[i])
	}
	return list
}
