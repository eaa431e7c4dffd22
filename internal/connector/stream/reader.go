package stream

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// Endless is the row count of a stream that never ends.
const Endless = -1

// A Reader makes up rows.
type Reader struct {
	Columns []Column
	// Counts has the number of rows of each split, or [Endless].
	Counts []int64
	// Zone is that of its times.
	Zone *time.Location
	// RowsPerSecond, if not 0, caps each split.
	RowsPerSecond int64
}

// A Column is a constant, a counter, or random values.
type Column struct {
	Name     string
	Kind     record.Kind
	Constant *record.Value
	// Counter numbers the rows from 1, across all splits.
	Counter bool
	// Min and Max bound a random number, the length of text or bytes, or the N
	// of a time. For a boolean they are the weights of false and true.
	Min, Max int64
}

// Open implements [connector.Reader].
func (r *Reader) Open(context.Context, connector.SourceOptions) ([]connector.Source, error) {
	return []connector.Source{&Source{r}}, nil
}

// Info implements [connector.Reader].
func (r *Reader) Info() connector.ReaderInfo {
	info := connector.ReaderInfo{Width: len(r.Columns), ListsColumns: true, RowsPerSecond: r.RowsPerSecond}
	info.Identity.Add("stream", fmt.Sprint(r.Counts))
	for _, column := range r.Columns {
		info.Identity.Add("column", column.Name, column.Kind.String(), fmt.Sprint(column.Counter, column.Min, column.Max))
		if column.Constant != nil {
			info.Identity.Add("constant", column.Constant.String())
		}
	}
	return info
}

func parseReader(n config.Node, settings connector.Settings) connector.Reader {
	channels := settings.Channels
	r := &Reader{Zone: settings.Casts.Zone}
	for i, item := range n.Get("column").Items() {
		r.Columns = append(r.Columns, parseColumn(item, i, settings.Casts))
	}
	r.RowsPerSecond = max(n.Get("permitsPerSecond").Int(), 0)

	counts := n.Get("sliceRecordCount")
	if n.Dialect() == config.DataX {
		counts.Required()
	}
	items := counts.Items()
	if len(items) == 1 && (n.Dialect() == config.DataX || !counts.IsList()) {
		items = slices.Repeat(items, channels)
	}
	if len(items) > channels {
		counts.Warn("has %d counts for %d channels; the rest have no effect", len(items), channels)
	}
	for channel := range channels {
		count := int64(0)
		if channel < len(items) {
			count = items[channel].Int()
		}
		if count < 0 || count == 0 && n.Dialect() == config.DataX && counts.Set() {
			counts.Fail("must be at least 1")
			break
		}
		if count == 0 {
			count = Endless
		}
		r.Counts = append(r.Counts, count)
	}
	if slices.Contains(r.Counts, Endless) {
		counts.Warn("a channel with no count, or 0, never ends; stop the run with Ctrl-C")
	}
	return r
}

func parseColumn(n config.Node, index int, casts record.CastOptions) Column {
	if !n.IsObject() {
		n.Fail(`expected {"type": "long", "value": 1} or the like`)
		return Column{}
	}
	n.Get("incr").Refuse("incr is not supported; a column of type id counts from 1")
	n.Get("rule").Refuse("rule is not supported")
	column := Column{Name: n.Get("name").Text(), Kind: config.Kind(n.Get("type"))}
	if column.Name == "" {
		column.Name = fmt.Sprintf("column %d", index)
	}
	format := n.Get("dateFormat", "format").TimeFormat()
	value, random := n.Get("value"), n.Get("random")
	switch name := config.TypeName(n.Get("type")); {
	case value.Set() || value.Present() && !random.Set() && n.Dialect() == config.DataX:
		column.Constant = new(config.Constant(value, column.Kind, format, casts))
	case name == "id":
		column.Counter = true
	case random.Set():
		column.readRange(random, format, casts)
	default:
		column.defaultRange(name)
	}
	return column
}

func (c *Column) readRange(n config.Node, format *record.TimeFormat, casts record.CastOptions) {
	bounds := strings.Split(n.Filled(), ",")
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
		n.Fail(`expected two bounds, as in "0,10"`)
		return
	}
	c.Min, c.Max = limits[0], limits[1]
	const mostLength = 16 << 20
	switch c.Kind {
	case record.Bool:
		if min(c.Min, c.Max) < 0 || max(c.Min, c.Max) > math.MaxInt32 {
			n.Fail("the weights of false and true must be between 0 and %d", math.MaxInt32)
		}
		return
	case record.Text, record.Bytes:
		if c.Min < 0 || c.Max > mostLength {
			n.Fail("a length must be between 0 and %d", mostLength)
		}
	}
	if c.Min > c.Max {
		n.Fail("the first bound is above the second")
	}
}

// defaultRange picks random values that fit a column of the named type.
func (c *Column) defaultRange(name string) {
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
