package web

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A histogram has a bar for each of an accumulator's commonest values.
type histogram struct {
	Bars []histogramBar
	// Omitted counts the values that have no bar, and OmittedCount is the sum of their counts.
	Omitted, OmittedCount int64
}

type histogramBar struct {
	Value excerpt
	Count int64
	Width string
}

type frequency struct {
	value string
	count int64
}

// newHistogram returns nil unless the value is a histogram with some counts.
func newHistogram(kind string, value json.RawMessage) *histogram {
	all := frequenciesOf(kind, value)
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b frequency) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.value, b.value))
	})
	if all[len(all)-1].count < 0 {
		return nil
	}
	largest := all[0].count
	shown := all[:min(len(all), shownParts)]
	sortIfNumbers(shown)

	h := new(histogram)
	for _, f := range shown {
		h.Bars = append(h.Bars, histogramBar{newExcerpt(f.value, shownPartLength), f.count, barWidth(f.count, largest)})
	}
	for _, f := range all[len(shown):] {
		h.Omitted++
		h.OmittedCount += min(f.count, math.MaxInt64-h.OmittedCount) // posted counts may be huge
	}
	return h
}

// barWidth lets any count above 0 be seen.
func barWidth(count, largest int64) string {
	const least = 0.01
	if count == 0 {
		return percentage(0)
	}
	return percentage(max(float64(count)/float64(largest), least))
}

// sortIfNumbers gives a distribution of numbers its shape. Other values stay with the commonest first.
func sortIfNumbers(frequencies []frequency) {
	numbers := map[string]float64{"(others)": math.Inf(1)}
	for _, f := range frequencies {
		number, err := strconv.ParseFloat(f.value, 64)
		if err == nil {
			numbers[f.value] = number
		} else if numbers[f.value] == 0 {
			return
		}
	}
	slices.SortStableFunc(frequencies, func(a, b frequency) int {
		return cmp.Compare(numbers[a.value], numbers[b.value])
	})
}

// frequenciesOf also takes an object of counts whose report does not name its kind.
func frequenciesOf(kind string, value json.RawMessage) []frequency {
	if kind != "" && !strings.EqualFold(kind, "histogram") {
		return nil
	}
	var text string
	if json.Unmarshal(value, &text) == nil && kind != "" {
		value = javaHistogramAsJSON(text)
	}
	var counts map[string]*int64
	if json.Unmarshal(value, &counts) != nil {
		return nil
	}
	frequencies := make([]frequency, 0, len(counts))
	for value, count := range counts {
		if count == nil {
			return nil
		}
		frequencies = append(frequencies, frequency{value, *count})
	}
	return frequencies
}

var javaKey = regexp.MustCompile(`(-?\d+)=`)

// javaHistogramAsJSON respells Flink's own histogram, whose values are integers, as in {9=2, 10=1}.
func javaHistogramAsJSON(text string) json.RawMessage {
	return json.RawMessage(javaKey.ReplaceAllString(text, `"$1":`))
}
