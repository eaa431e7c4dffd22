package events

import (
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// addJSON adds a field that holds a row, or the whole event.
func (m *rowMaker) addJSON(c content) {
	var flaw *connector.Flaw
	m.json = m.json[:0]
	switch c {
	case oldRow:
		flaw = m.appendRow(m.before, nil)
	case newRow:
		flaw = m.appendRow(m.after, nil)
	default:
		flaw = m.appendEvent()
	}
	m.add(record.Value{Kind: record.JSON, B: m.json}, flaw)
}

func (m *rowMaker) appendEvent() *connector.Flaw {
	m.json = append(m.json, '{')
	for _, f := range m.source.style.fields {
		m.appendKey(f.name)
		m.json = append(record.AppendJSON(m.json, m.describe(f.content)), ',')
	}
	m.appendKey("before")
	flaw := m.appendRow(m.before, nil)
	m.json = append(m.json, ',')
	m.appendKey("after")
	flaw = m.appendRow(m.after, flaw)
	m.json = append(m.json, '}')
	return flaw
}

// appendRow gives each value as a string, as the peers do. It returns the worst of the row's flaws and an earlier one.
func (m *rowMaker) appendRow(row int, worst *connector.Flaw) *connector.Flaw {
	if row == connector.NoRow {
		m.json = append(m.json, "{}"...)
		return worst
	}
	m.json = append(m.json, '{')
	for i, name := range m.table.names {
		if i > 0 {
			m.json = append(m.json, ',')
		}
		m.appendKey(name)
		m.json = record.AppendJSON(m.json, m.spell(m.block.Value(row, i)))
	}
	m.json = append(m.json, '}')
	flaws := m.block.FlawsOf(row)
	for i := range flaws {
		if worst == nil || worst.Err == nil {
			worst = &flaws[i]
		}
	}
	return worst
}

func (m *rowMaker) appendKey(name string) {
	m.json = append(record.AppendJSON(m.json, m.textOf(name)), ':')
}
