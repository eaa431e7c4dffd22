package collect

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// An item is one accumulator, as Java spells it.
type item struct{ Name, Type, Value string }

var (
	numericType = regexp.MustCompile(`^(Long|Int|Double)(Counter|Minimum|Maximum)$|^AverageAccumulator$`)
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?(E-?\d+)?$`)
	// unused has what a minimum or maximum shows if nothing was added to it.
	unused = map[string]string{
		"LongMinimum":   "9223372036854775807",
		"LongMaximum":   "-9223372036854775808",
		"IntMinimum":    "2147483647",
		"IntMaximum":    "-2147483648",
		"DoubleMinimum": "Infinity",
		"DoubleMaximum": "-Infinity",
	}
)

// json keeps every digit of a number. A list or a histogram stays text, as Java's spelling of one is ambiguous.
func (i item) json(secrets *secret.Scrubber) json.RawMessage {
	switch placeholder, has := unused[i.Type]; {
	case has && i.Value == placeholder:
		return json.RawMessage("null")
	case numericType.MatchString(i.Type) && jsonNumber.MatchString(i.Value):
		return json.RawMessage(i.Value)
	}
	text, _ := json.Marshal(scrub(i.Value, secrets)) // text always encodes
	return text
}

// totalsOf also says if the counts of rows cannot be relied on.
func totalsOf(items []item, secrets *secret.Scrubber) (t report.Totals, doubt string) {
	t.Accumulators, t.Notes = map[string]json.RawMessage{}, map[string]report.Note{}
	counts := map[string]*int64{counters.NumRead: &t.NumReads, counters.NumWrite: &t.NumWrites, counters.NumErrors: &t.NumErrors}
	for _, i := range items {
		t.Accumulators[i.Name] = i.json(secrets)
		if i.Type != "LongCounter" || !counters.Reserved(i.Name) {
			t.Notes[i.Name] = report.Note{Kind: i.Type}
		}
		if counts[i.Name] == nil {
			continue
		}
		n, err := strconv.ParseInt(i.Value, 10, 64)
		*counts[i.Name] = max(n, 0)
		if err != nil || n < 0 {
			doubt = fmt.Sprintf("%s is a %s that has overflowed, or is no count", i.Name, i.Type)
		}
	}
	if t.Accumulators[counters.NumRead] == nil && t.Accumulators[counters.NumWrite] == nil {
		doubt = fmt.Sprintf("the job has no accumulators named %s and %s", counters.NumRead, counters.NumWrite)
	}
	return t, doubt
}
