package job

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// Endless is the row count of a stream that never ends.
const Endless = -1

// A StreamReader makes up rows.
type StreamReader struct {
	Columns []StreamColumn
	// Counts has the number of rows of each split, or [Endless].
	Counts []int64
	Casts  record.CastOptions
}

func (*StreamReader) isReader() {}

// A StreamColumn is a constant, a counter, or random values.
type StreamColumn struct {
	Name     string
	Kind     record.Kind
	Constant *record.Value
	// Counter numbers the rows from 1, across all splits.
	Counter bool
	// Min and Max bound a random number, the length of text or bytes, or the N
	// of a time. For a boolean they are the weights of false and true.
	Min, Max int64
}

// A StreamWriter prints rows, or drops them.
type StreamWriter struct {
	Print           bool
	Delimiter, Null string
}

func (*StreamWriter) isWriter() {}

func (p *parser) streamReader(job *Job, n node, channels int) *StreamReader {
	r := &StreamReader{Casts: job.Casts}
	for i, item := range n.get("column").required().items() {
		r.Columns = append(r.Columns, p.streamColumn(item, i, job.Casts))
	}
	if rate := n.get("permitsPerSecond").integer(0); rate > 0 {
		job.RowsPerSecond = jobRate(job.RowsPerSecond, rate, channels)
	}

	counts := n.get("sliceRecordCount")
	if p.dialect == DataX {
		counts.required()
	}
	items := counts.items()
	if len(items) == 1 && (p.dialect == DataX || !counts.is(loosejson.List)) {
		items = slices.Repeat(items, channels)
	}
	if len(items) > channels {
		counts.warn("has %d counts for %d channels; the rest have no effect", len(items), channels)
	}
	for channel := range channels {
		count := int64(0)
		if channel < len(items) {
			count = items[channel].integer(0)
		}
		if count < 0 || count == 0 && p.dialect == DataX && counts.set() {
			counts.fail("must be at least 1")
			break
		}
		if count == 0 {
			count = Endless
		}
		r.Counts = append(r.Counts, count)
	}
	if slices.Contains(r.Counts, Endless) {
		counts.warn("a channel with no count, or 0, never ends; stop the run with Ctrl-C")
	}
	return r
}

func (p *parser) streamColumn(n node, index int, casts record.CastOptions) StreamColumn {
	if !n.is(loosejson.Object) {
		n.fail(`expected {"type": "long", "value": 1} or the like`)
		return StreamColumn{}
	}
	n.get("incr").refuse("incr is not supported; a column of type id counts from 1")
	n.get("rule").refuse("rule is not supported")
	column := StreamColumn{Name: n.get("name").text(), Kind: declaredKind(n.get("type"))}
	if column.Name == "" {
		column.Name = fmt.Sprintf("column %d", index)
	}
	format, value, random := n.get("dateFormat", "format").timeFormat(), n.get("value"), n.get("random")
	switch name := typeName(n.get("type")); {
	case value.set() || value.present() && !random.set() && p.dialect == DataX:
		column.Constant = new(constant(value, column.Kind, format, casts))
	case name == "id":
		column.Counter = true
	case random.set():
		column.readRange(random, format, casts)
	default:
		column.defaultRange(name)
	}
	return column
}

func (c *StreamColumn) readRange(n node, format *record.TimeFormat, casts record.CastOptions) {
	bounds := strings.Split(n.filled(), ",")
	kind := record.Int
	if c.Kind.Temporal() {
		kind = c.Kind
	}
	var limits []int64
	for _, bound := range bounds {
		v, _, _ := record.NewParser(kind, format, casts).Parse([]byte(strings.TrimSpace(bound)))
		if v.Kind == record.Date && !v.Infinite() {
			v = record.Value{Kind: record.DateTime, N: v.N * record.MicrosPerDay}
		}
		if v.Kind == kind {
			limits = append(limits, v.N)
		}
	}
	if len(bounds) != 2 || len(limits) != 2 {
		n.fail(`expected two bounds, as in "0,10"`)
		return
	}
	c.Min, c.Max = limits[0], limits[1]
	const mostLength = 16 << 20
	switch c.Kind {
	case record.Bool:
		if min(c.Min, c.Max) < 0 || max(c.Min, c.Max) > math.MaxInt32 {
			n.fail("the weights of false and true must be between 0 and %d", math.MaxInt32)
		}
		return
	case record.Text, record.Bytes:
		if c.Min < 0 || c.Max > mostLength {
			n.fail("a length must be between 0 and %d", mostLength)
		}
	}
	if c.Min > c.Max {
		n.fail("the first bound is above the second")
	}
}

// defaultRange picks random values that fit a column of the named type.
func (c *StreamColumn) defaultRange(name string) {
	switch {
	case c.Kind == record.Bool:
		c.Min, c.Max = 1, 1
	case name == "char":
		c.Min, c.Max = 1, 1
	case c.Kind == record.Text || c.Kind == record.Bytes:
		c.Min, c.Max = 1, 10
	case name == "time":
		c.Kind, c.Max = record.Time, record.MicrosPerDay-1
	case name == "date":
		c.Kind, c.Min, c.Max = record.Date, record.Days(2000, 1, 1), record.Days(2030, 1, 1)
	case c.Kind.Temporal():
		c.Min = record.Days(2000, 1, 1) * record.MicrosPerDay
		c.Max = record.Days(2030, 1, 1) * record.MicrosPerDay
	case name == "tinyint" || name == "byte":
		c.Max = math.MaxInt8
	default:
		c.Max = 10_000
	}
}

func (p *parser) streamWriter(n node) Writer {
	n.allow("column", "recordNumBeforeSleep", "sleepTime")
	format := textFormat(n, "\t")
	format.Null = cmp.Or(format.Null, new("null"))
	shown := n.get("print").boolean(p.dialect != FlinkX)
	if folder, name := n.get("path"), n.get("fileName"); folder.set() && name.set() {
		format.Quote = 0
		if _, err := Delimited.writes(format.Compression); err != nil {
			n.get("compress").fail("%v", err)
		}
		w := &FileWriter{Name: fileName(name), Mode: Overwrite, Format: format, Plain: true, LineEnd: "\n"}
		w.setFolder(folder.filled(), "")
		return w
	}
	return &StreamWriter{Print: shown, Delimiter: format.Delimiter, Null: *format.Null}
}
