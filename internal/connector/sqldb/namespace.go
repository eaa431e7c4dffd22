package sqldb

import (
	"context"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A Resolver is a Conn whose session can change what a table's name means.
type Resolver interface {
	// Namespace is [connector.Namespaced] for a quoted table, or for queries if that is "".
	Namespace(ctx context.Context, server Server, table string) (string, error)
}

var (
	_ connector.Namespaced = (*source)(nil)
	_ connector.Namespaced = (*target)(nil)
)

func (s *source) Namespace(ctx context.Context) (string, error) {
	if s.reader.TableChoice.Given() { // as for a target
		return s.db.namespace(ctx, s.db.dialect.QuoteName(ownPrefix))
	}
	return s.db.namespace(ctx, s.table)
}

func (t *target) Namespace(ctx context.Context) (string, error) {
	if t.writer.Copy.Tables.Given() { // whose names are all relative to the current schema
		return t.db.namespace(ctx, t.db.dialect.QuoteName(ownPrefix))
	}
	if t.table == nil {
		_ = t.describe(ctx) // Check reports any failure, and a missing table has its likeliest name
	}
	return t.db.namespace(ctx, t.quotedName())
}

func (db *database) namespace(ctx context.Context, table string) (namespace string, err error) {
	err = db.with(ctx, func(conn Conn) (err error) {
		if resolver, ok := conn.(Resolver); ok {
			namespace, err = resolver.Namespace(ctx, db.server, table)
		}
		return err
	})
	return namespace, err
}

func (s *source) TableName() string { return s.name }
func (t *target) TableName() string { return t.name.Text }
