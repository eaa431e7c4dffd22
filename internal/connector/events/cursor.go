package events

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A cursor is the value of a job's position. docs/dev/formats.md specifies it.
type cursor struct {
	Log connector.LogPosition `json:"log"`
	// ID is that of the last event, and Events is how many the window that ends here has.
	ID     int64 `json:"id,omitempty"`
	Events int64 `json:"events,omitempty"`
	// Tables are as they were at that place. Later, if set, has them as they were when the window was read.
	Tables shapes `json:"tables"`
	Later  shapes `json:"later,omitempty"`
	// Relations is set for PostgreSQL, whose log has no statements that would show a table or a partition go.
	Relations map[string]relation `json:"relations,omitempty"`
}

// A relation has the ids by which a log knows a table and its partitions.
type relation struct {
	ID         string   `json:"id"`
	Partitions []string `json:"partitions,omitempty"`
}

func relationsOf(tables []table) map[string]relation {
	all := map[string]relation{}
	for i := range tables {
		definition := &tables[i].Definition
		all[definition.Name] = relation{ID: definition.ID, Partitions: definition.Partitions}
	}
	return all
}

// shapes has a digest of each column of each table, by the table's name. Every run stores them, so they are kept small.
type shapes map[string][]uint32

func (s shapes) equal(other shapes) bool { return maps.EqualFunc(s, other, slices.Equal) }

func digestOf(column connector.ColumnDefinition) uint32 {
	return crc32.ChecksumIEEE([]byte(column.Name + "\n" + column.Type))
}

func shapesOf(tables []table) shapes {
	all := shapes{}
	for i := range tables {
		definition := &tables[i].Definition
		for _, column := range definition.Columns {
			all[definition.Name] = append(all[definition.Name], digestOf(column))
		}
	}
	return all
}

// narrow returns a table with only the columns of an earlier shape. It reports whether it has just gained columns since.
func narrow(now connector.TableDefinition, shape []uint32) (_ *connector.TableDefinition, onlyGained bool) {
	isNew := func(column connector.ColumnDefinition) bool { return !slices.Contains(shape, digestOf(column)) }
	now.Columns = slices.DeleteFunc(slices.Clone(now.Columns), isNew)
	isSame := func(column connector.ColumnDefinition, digest uint32) bool { return digestOf(column) == digest }
	return &now, slices.EqualFunc(now.Columns, shape, isSame)
}

// read returns the tables with which the window that ends here is read.
func (c *cursor) read() shapes {
	if c.Later != nil {
		return c.Later
	}
	return c.Tables
}

func (c *cursor) position() connector.Position {
	text, _ := json.Marshal(c) // it has only text and numbers
	return connector.Position{Started: true, Closed: true, Value: record.TextValue(text)}
}

func cursorOf(v record.Value) (*cursor, error) {
	c := new(cursor)
	if err := json.Unmarshal(v.B, c); err != nil {
		return nil, fmt.Errorf("the job's stored position cannot be read, and `waybill positions reset` forgets it: %w", err)
	}
	return c, nil
}
