package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Kind is what a run did.
type Kind string

// The kinds. A document without one is of a copy.
const (
	Copy   Kind = "copy"
	Verify Kind = "verify"
	Repair Kind = "repair"
)

// Copies reports whether the run is a job's own.
func (d *Document) Copies() bool { return d.Kind == "" || d.Kind == Copy }

// A Comparison is how a source and a target differ.
type Comparison struct {
	NumMissing int64 `json:"numMissing"`
	NumExtra   int64 `json:"numExtra"`
	NumChanged int64 `json:"numChanged"`

	NumSource int64 `json:"numSource"`
	NumTarget int64 `json:"numTarget"`
	// NumUnfit of the source's rows would be dirty, and NumOthers of the target's are not the job's.
	NumUnfit  int64 `json:"numUnfit"`
	NumOthers int64 `json:"numOthers"`
	// NumUndecided may differ for an innocent reason.
	NumUndecided int64 `json:"numUndecided"`
	// NumUnfetched rows of each end were matched by the servers' Digests, which the total of several tables lacks.
	NumUnfetched int64    `json:"numUnfetched,omitempty"`
	Digests      *Digests `json:"digests,omitempty"`

	// Key and Slice say how rows were paired and which of the target's were looked at. Of several tables, they are the
	// first's.
	Key   []string `json:"keyColumns"`
	Slice string   `json:"slice"`
	// Tolerances has the differences that were accepted, as COLUMN=AMOUNT.
	Tolerances []string `json:"tolerances,omitempty"`
	// Rows are a few of the differences, with long values cut.
	Rows []Difference `json:"rows,omitempty"`
}

// Differences returns how many rows differ.
func (c *Comparison) Differences() int64 { return c.NumMissing + c.NumExtra + c.NumChanged }

// Add adds the counts of another table's.
func (c *Comparison) Add(other *Comparison) {
	c.NumMissing += other.NumMissing
	c.NumExtra += other.NumExtra
	c.NumChanged += other.NumChanged
	c.NumSource += other.NumSource
	c.NumTarget += other.NumTarget
	c.NumUnfit += other.NumUnfit
	c.NumOthers += other.NumOthers
	c.NumUndecided += other.NumUndecided
	c.NumUnfetched += other.NumUnfetched
}

// Digests are the sums of the hashes that the two servers made of their rows. They mean nothing outside their comparison.
type Digests struct {
	Source string `json:"source"`
	Target string `json:"target"`
	// FetchedColumns are those that the servers could not spell alike, and so sent for every row.
	FetchedColumns []string `json:"fetchedColumns,omitempty"`
}

// A RepairResult is what a repair found and deleted. What it wrote is in the run's counts.
type RepairResult struct {
	Found      Comparison `json:"found"`
	NumDeleted int64      `json:"numDeleted"`
}

// A Difference is one row that is missing, extra or changed.
type Difference struct {
	// Table is set if the job has several.
	Table string `json:"table,omitempty"`
	Kind  string `json:"kind"`
	// Key is the whole row if there is none.
	Key Fields `json:"key"`
	// Columns names those that differ in a changed row. Source and Target have their values, or those of a whole row.
	Columns []string `json:"columns"`
	Source  Fields   `json:"source,omitempty"`
	Target  Fields   `json:"target,omitempty"`
	// Reason is why the source's row cannot be written, if it cannot.
	Reason string `json:"reason,omitempty"`
}

// A Field is a column's value: null, an integer, or text.
type Field struct {
	Name string
	// Text is nil for NULL.
	Text    *string
	Integer bool
}

// Fields are a JSON object that keeps its order.
type Fields []Field

// MarshalJSON gives the object.
func (fields Fields) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i, f := range fields {
		name, _ := json.Marshal(f.Name) // strings always encode
		value, _ := json.Marshal(f.Text)
		if f.Integer {
			value = []byte(*f.Text)
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, name...), ':'), value...)
	}
	return append(object, '}'), nil
}

// UnmarshalJSON reverses MarshalJSON.
func (fields *Fields) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for *fields = nil; err == nil && decoder.More(); {
		var name json.Token
		var value json.RawMessage
		name, err = decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		var f Field
		f.Name, _ = name.(string)
		if _, notInteger := strconv.ParseInt(string(value), 10, 64); notInteger == nil {
			f.Text, f.Integer = new(string(value)), true
		} else if err == nil {
			err = json.Unmarshal(value, &f.Text)
		}
		*fields = append(*fields, f)
	}
	return err
}

// String spells the value for people.
func (f Field) String() string {
	switch {
	case f.Text == nil:
		return "NULL"
	case f.Integer:
		return *f.Text
	}
	return strconv.Quote(*f.Text)
}

// Abridged returns the difference with its long values cut. Those of a changed column
// keep the place where they first differ.
func (d Difference) Abridged() Difference {
	const most, lead = 60, 20
	cut := func(fields, others Fields) Fields {
		fields = slices.Clone(fields)
		for i, f := range fields {
			if f.Text == nil || len(*f.Text) <= most {
				continue
			}
			text, same := *f.Text, 0
			for i < len(others) && others[i].Text != nil && same < min(len(text), len(*others[i].Text)) &&
				text[same] == (*others[i].Text)[same] {
				same++
			}
			if same > most-lead {
				text = "…" + text[same-lead:]
			}
			if len(text) > most {
				text = text[:most] + "…"
			}
			fields[i].Text = new(strings.Clone(strings.ToValidUTF8(text, "")))
		}
		return fields
	}
	d.Key, d.Source, d.Target = cut(d.Key, nil), cut(d.Source, d.Target), cut(d.Target, d.Source)
	return d
}
