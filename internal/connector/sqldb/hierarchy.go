package sqldb

import (
	"context"
	"slices"
)

// A Hierarchy is a Conn to a server on which a table also shows the rows of its children.
type Hierarchy interface {
	// OwnRows returns for each of some quoted tables the condition that leaves out the rows
	// of those others that are its descendants, or "" if none is.
	OwnRows(ctx context.Context, tables []string) (conditions []string, err error)
}

func (db *database) ownRows(ctx context.Context, tables []string) (conditions []string, err error) {
	conditions = make([]string, len(tables))
	if len(tables) < 2 {
		return conditions, nil
	}
	err = db.with(ctx, func(conn Conn) (err error) {
		if hierarchy, ok := conn.(Hierarchy); ok {
			conditions, err = hierarchy.OwnRows(ctx, tables)
		}
		return err
	})
	return conditions, err
}

// separate keeps each source from reading the rows of a child table that is a source too.
func separate(ctx context.Context, sources []*source) error {
	left := slices.DeleteFunc(slices.Clone(sources), func(s *source) bool { return s.table == "" })
	for len(left) > 0 {
		db := left[0].db
		var together, others []*source
		var tables []string
		for _, s := range left {
			if s.db.server.Same(db.server) {
				together, tables = append(together, s), append(tables, s.table)
			} else {
				others = append(others, s)
			}
		}
		conditions, err := db.ownRows(ctx, tables)
		if err != nil {
			return err
		}
		for i, s := range together {
			s.ownRows = conditions[i]
		}
		left = others
	}
	return nil
}

// ownRows returns the condition that leaves out the rows of child tables that the job writes too.
func (t *target) ownRows(ctx context.Context) (string, error) {
	if !t.table.Inherited {
		return "", nil
	}
	tables := []string{t.table.Name}
	for _, c := range t.writer.Connections {
		if !slices.ContainsFunc(c.Servers, t.db.server.Same) {
			continue
		}
		for _, name := range c.Tables {
			tables = append(tables, t.namer.spellings(c.Schema, name.Text)...)
		}
	}
	conditions, err := t.db.ownRows(ctx, tables)
	if err != nil {
		return "", err
	}
	return conditions[0], nil
}
