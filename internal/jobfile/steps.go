package jobfile

import (
	"slices"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job"
)

// MaxTransformers is the longest list of transformers, and of control totals.
const MaxTransformers = 256

const alternatives = "use expr, dx_filter, dx_substr, dx_replace, dx_pad or dx_digest, " +
	"or a row function in Go (docs/guides/transformers.md)"

func transformers(list config.Node) []job.Transformer {
	var all []job.Transformer
	for _, n := range atMost(list, MaxTransformers) {
		name, parameter := n.Get("name"), n.Get("parameter")
		switch sql := n.Get("transformSql"); {
		case sql.Set():
			sql.Fail("transformSql is not supported; move the query into the reader's customSql, or %s", alternatives)
		case name.Word() == "dx_groovy", name.Word() == "dx_map":
			name.Fail("the transformer %q is not supported; %s", name.Text(), alternatives)
		case name.Set() || parameter.Set():
			all = append(all, transformer(name.Required().Phrase(), parameter))
		}
	}
	return all
}

func transformer(name config.Phrase, parameter config.Node) job.Transformer {
	t := job.Transformer{Name: name, Parameters: map[string]config.Phrase{}, Place: parameter.Place}
	for _, para := range parameter.Get("paras").Items() {
		t.Paras = append(t.Paras, para.Filled())
	}
	for _, member := range parameter.Members() {
		key := member.Name()
		parameter.Allow(key)
		if member.IsScalar() {
			t.Parameters[key] = config.Phrase{Text: member.Filled(), Place: member.Place}
		} else if key != "paras" && member.Set() {
			member.Fail("expected one value; a list belongs in paras")
		}
	}
	return t
}

func atMost(list config.Node, most int) []config.Node {
	items := list.Items()
	if len(items) > most {
		list.Fail("has more than the limit of %d entries", most)
		return nil
	}
	return items
}

// addedColumns returns how many columns the transformers add to the reader's.
func addedColumns(j *job.Job) (n int) {
	for _, t := range j.Transformers {
		if _, adds := t.Parameters[job.AddedColumn]; adds && t.Name.Text == "expr" {
			n++
		}
	}
	return n
}

var totalKinds = []job.TotalKind{job.Sum, job.Min, job.Max, job.Avg, job.Nulls, job.Histogram, job.Distinct, job.Quantiles}

func totals(list config.Node) []job.Total {
	var all []job.Total
	for _, n := range atMost(list, MaxTransformers) {
		kind := n.Get("kind")
		total := job.Total{
			Name:   n.Get("name").Phrase(),
			Kind:   job.TotalKind(kind.Word()),
			Column: n.Get("column").Phrase(),
		}
		if kind.Set() && !slices.Contains(totalKinds, total.Kind) {
			kind.Fail("unknown kind %q; use sum, min, max, avg, nulls, histogram, distinct or quantiles", kind.Text())
		}
		if total.Name.Text != "" && slices.ContainsFunc(all, func(other job.Total) bool {
			return other.Name.Text == total.Name.Text
		}) {
			n.Get("name").Fail("two accumulators are named %s", total.Name.Text)
		}
		all = append(all, total)
	}
	return all
}

// checkTotals refuses a column that the writer's own list lacks.
func checkTotals(j *job.Job) error {
	if len(j.Writer.Columns) == 0 {
		return nil
	}
	for _, total := range j.Totals {
		if _, err := config.FindColumn(j.Writer.Columns, total.Column); err != nil {
			return err
		}
	}
	return nil
}
