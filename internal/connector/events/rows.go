package events

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// nextID has the peers' form, which is milliseconds above 22 more bits. It goes by the commit, so it is the same at each reading.
func nextID(last int64, committed time.Time) int64 {
	const lowBits = 22
	return max(last+1, committed.UnixMilli()<<lowBits)
}

// eventsOf returns how many a change gives.
func (r *reader) eventsOf(kind connector.ChangeKind) int {
	switch {
	case !r.kinds[kind]:
		return 0
	case kind == connector.Update && r.splits:
		return 2
	}
	return 1
}

func (s *source) Read(ctx context.Context, _ connector.Split, out *connector.Emitter) error {
	events, err := s.events()
	if err != nil || events == 0 {
		return err
	}
	from, err := cursorOf(s.window.From.Value)
	if err != nil {
		return err
	}
	to, err := cursorOf(s.window.To.Value)
	if err != nil {
		return err
	}
	if to.Log.Server != s.changes.Server() {
		err = fmt.Errorf("%w, as it is that of another server than the one on which the run began", connector.ErrLogLost)
	} else {
		err = s.walk(ctx, from, to.read(), &rowMaker{source: s, out: out, end: to.Log, id: from.ID})
	}
	return s.advise(ctx, err, from)
}

// A rowMaker is the visitor that emits a window's events.
type rowMaker struct {
	source *source
	out    *connector.Emitter
	end    connector.LogPosition

	// These are of the row that is being made. before and after are rows of the event's block, or [connector.NoRow].
	*event
	id            int64
	typeName      string
	before, after int

	text, json []byte
}

func (m *rowMaker) mark(at connector.LogPosition) (done bool) { return at.Reaches(m.end) }

func (*rowMaker) redefined() (done bool) { return false }

var typeNames = [...]string{connector.Insert: "INSERT", connector.Update: "UPDATE", connector.Delete: "DELETE", connector.Truncate: "TRUNCATE"}

func (m *rowMaker) change(e *event) error {
	m.event = e
	switch m.source.eventsOf(e.Kind) {
	case 0:
		return nil
	case 1:
		return m.emit(typeNames[e.Kind], e.Before, e.After)
	}
	if err := m.emit("UPDATE_BEFORE", e.Before, connector.NoRow); err != nil {
		return err
	}
	return m.emit("UPDATE_AFTER", connector.NoRow, e.After)
}

func (m *rowMaker) emit(typeName string, before, after int) error {
	fields, t := m.source.layout.fields, m.table
	if m.source.style.lowerCase {
		typeName = strings.ToLower(typeName)
	}
	m.id, m.typeName, m.before, m.after = nextID(m.id, m.begun.Time), typeName, before, after
	for i := len(t.places); i < len(fields); i++ {
		t.places = append(t.places, slices.Index(t.names, fields[i].column))
	}
	for i := range fields {
		switch f := &fields[i]; {
		case f.content < oldRow:
			m.out.Add(m.describe(f.content))
		case f.content <= wholeEvent:
			m.addJSON(f.content)
		case f.content == oldValue, f.content == ownValue && after == connector.NoRow:
			m.addValue(before, t.places[i], f.asText)
		default:
			m.addValue(after, t.places[i], f.asText)
		}
	}
	return m.out.EndRow()
}

// describe returns something that is said of an event besides its rows. It is valid until the next call.
func (m *rowMaker) describe(c content) record.Value {
	at := &m.begun
	switch c {
	case typeName:
		return m.textOf(m.typeName)
	case schemaName:
		return m.textOf(m.table.schema)
	case tableName:
		return m.textOf(m.table.name)
	case keyNames:
		return m.textOf(strings.Join(m.table.Definition.Key, ","))
	case eventID:
		return record.IntValue(m.id)
	case commitMillis:
		return record.IntValue(at.Time.UnixMilli())
	case commitTime:
		return record.Value{Kind: record.Instant, N: at.Time.UnixMicro()}
	case logOffset:
		return record.IntValue(int64(at.Position.Offset))
	case logPlace:
		m.text = fmt.Appendf(m.text[:0], "%s/%018d", at.Position.File, uint32(at.Position.Offset))
		return record.TextValue(m.text)
	}
	return record.Value{}
}

func (m *rowMaker) textOf(text string) record.Value {
	m.text = append(m.text[:0], text...)
	return record.TextValue(m.text)
}

// spell gives a value as text, with instants in UTC. It is valid until the next call.
func (m *rowMaker) spell(v record.Value) record.Value {
	if v.Kind == record.Null {
		return v
	}
	m.text = v.AppendText(m.text[:0], time.UTC)
	return record.TextValue(m.text)
}

func (m *rowMaker) addValue(row, place int, asText bool) {
	if row == connector.NoRow || place < 0 {
		m.out.AddNumber(record.Null, 0)
		return
	}
	v := m.block.Value(row, place)
	if asText {
		v = m.spell(v)
	}
	var flaw *connector.Flaw
	flaws := m.block.FlawsOf(row)
	for i := range flaws {
		if flaws[i].Column == place {
			flaw = &flaws[i]
		}
	}
	m.add(v, flaw)
}

// add passes on any flaw with which the log's value was read.
func (m *rowMaker) add(v record.Value, flaw *connector.Flaw) {
	switch {
	case flaw == nil:
		m.out.Add(v)
	case flaw.Err != nil:
		m.out.AddUnreadable(v.B, flaw.Err)
	default:
		m.out.AddAltered(v)
	}
}
