package flink

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// An item is one accumulator. Its value is a plain number wherever it is a number,
// so an estimate shows only in its type.
type item struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

// A class is what Flink calls a kind.
type class struct {
	name string
	// unused is Flink's value when nothing was added. Without one, the item is left out.
	unused string
}

var classes = map[string]class{
	"long": {name: "LongCounter"}, "double": {name: "DoubleCounter"}, "decimal": {name: "DecimalCounter"},
	"average": {"AverageAccumulator", "0.0"}, "histogram": {name: "Histogram"}, "list": {name: "ListAccumulator"},
	"distinct": {name: "DistinctCountEstimate"}, "quantiles": {name: "QuantilesEstimate"}, "fingerprint": {name: "Fingerprint"},
	"min.long": {"LongMinimum", "9223372036854775807"}, "max.long": {"LongMaximum", "-9223372036854775808"},
	"min.double": {"DoubleMinimum", "Infinity"}, "max.double": {"DoubleMaximum", "-Infinity"},
	"min.decimal": {name: "DecimalMinimum"}, "max.decimal": {name: "DecimalMaximum"},
	"min.text": {name: "StringMinimum"}, "max.text": {name: "StringMaximum"},
	"min.ranked": {name: "StringMinimum"}, "max.ranked": {name: "StringMaximum"},
}

func itemsOf(t *report.Totals) []item {
	items := []item{}
	for _, name := range slices.Sorted(maps.Keys(t.Accumulators)) {
		note := t.Notes[name]
		kind := cmp.Or(note.Kind, "long")
		class := classes[kind]
		value, known := javaString(t.Accumulators[name]), string(t.Accumulators[name]) != "null"
		switch {
		case !known && class.unused == "":
			continue
		case !known:
			value = class.unused
		case (kind == "average" || strings.HasSuffix(kind, "double")) && strings.Trim(value, "-0123456789") == "":
			value += ".0"
		case kind == "list" && note.Omitted > 0:
			value = fmt.Sprintf("%s, (%d more)]", strings.TrimSuffix(value, "]"), note.Omitted)
		}
		items = append(items, item{name, cmp.Or(class.name, kind), value})
	}
	return items
}

// javaString spells a JSON value as Java's toString spells its like.
func javaString(value json.RawMessage) string {
	var text string
	var list []json.RawMessage
	var object map[string]json.RawMessage
	var parts []string
	switch {
	case bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil:
		return text
	case bytes.HasPrefix(value, []byte("[")) && json.Unmarshal(value, &list) == nil:
		for _, element := range list {
			parts = append(parts, javaString(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case bytes.HasPrefix(value, []byte("{")) && json.Unmarshal(value, &object) == nil:
		for _, key := range slices.SortedFunc(maps.Keys(object), numbersFirst) {
			parts = append(parts, key+"="+javaString(object[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return string(value)
}

func numbersFirst(a, b string) int {
	rank := func(key string) int64 {
		if n, err := strconv.ParseInt(key, 10, 64); err == nil {
			return n
		}
		return math.MaxInt64
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

func (v *view) jobAccumulators() reply {
	values := map[string][]byte{}
	if strings.EqualFold(v.query.Get("includeSerializedValue"), "true") {
		values = serialized(&v.Totals)
	}
	return struct {
		Job        []item            `json:"job-accumulators"`
		Tasks      []item            `json:"user-task-accumulators"`
		Serialized map[string][]byte `json:"serialized-user-task-accumulators"`
	}{[]item{}, itemsOf(&v.Totals), values}
}

type userItems struct {
	Items []item `json:"user-accumulators"`
}

func (v *view) vertexAccumulators() reply {
	return struct {
		ID string `json:"id"`
		userItems
	}{vertexID, userItems{itemsOf(&v.Totals)}}
}

func (v *view) subtasksAccumulators() reply {
	type subtask struct {
		subtaskName
		userItems
	}
	subtasks := []subtask{}
	for _, a := range v.subtasks() {
		subtasks = append(subtasks, subtask{subtaskNameOf(&a), userItems{itemsOf(&a.Totals)}})
	}
	return struct {
		ID          string    `json:"id"`
		Parallelism int       `json:"parallelism"`
		Subtasks    []subtask `json:"subtasks"`
	}{vertexID, v.NumSplits, subtasks}
}

func (v *view) attemptAccumulators() reply {
	a := &v.chosen
	return struct {
		Subtask int    `json:"subtask"`
		Attempt int    `json:"attempt"`
		ID      string `json:"id"`
		userItems
	}{a.Split, a.Attempt - 1, fmt.Sprintf("%s_%s_%d_%d", v.RunID, vertexID, a.Split, a.Attempt-1), userItems{itemsOf(&a.Totals)}}
}
