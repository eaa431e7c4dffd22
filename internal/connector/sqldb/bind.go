package sqldb

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// bind pairs the source's columns with the table's and plans the writing.
func (t *target) bind(source []record.Column, log *slog.Logger) (connector.TargetInfo, error) {
	indexes, err := t.pair(source, log)
	if err != nil {
		return connector.TargetInfo{}, err
	}
	t.plan = &WritePlan{Table: t.table, Mode: t.writer.Mode, KeepOnNull: t.writer.KeepOnNull}
	if t.plan.Mode == Insert && t.table.OwnMode != "" {
		t.plan.Mode = t.table.OwnMode
	}
	t.columns = make([]record.Column, len(indexes))
	for i, index := range indexes {
		column := &t.columns[i]
		*column = t.table.Columns[index].Column
		if !t.table.Columns[index].Generated {
			t.plan.Fields = append(t.plan.Fields, Field{column, t.db.dialect.QuoteName(column.Name), i})
			continue
		}
		if t.writer.Adapt && i < len(source) && source[i].Generated { // so the read-back shows that both compute alike
			continue
		}
		log.Warn(fmt.Sprintf("%s computes its column %s, so the source's values for it are not written",
			t.name.Text, column.Name))
		*column = record.Column{Name: column.Name, Type: record.Type{Kind: record.Any, Traits: record.Unpredictable}}
	}
	if len(t.plan.Fields) == 0 {
		return connector.TargetInfo{}, t.writer.ColumnsPlace.Errorf("there is no column to write")
	}
	if t.table.NoRollback {
		log.Warn(t.name.Text + " may be unable to roll back, so exactly-once is not promised: rows are written one by one, " +
			"and a failed run may leave more than it counted, and cannot be resumed")
	}

	info := connector.TargetInfo{
		Columns: t.columns, Key: t.lookupKey(), Irrevocable: t.table.NoRollback, OneWriter: t.db.turn != nil,
		Overwrites: t.plan.Mode == Replace || t.plan.Mode == Upsert,
		Ignores:    t.plan.Mode == InsertIgnore, KeepsOnNull: t.plan.KeepOnNull && t.plan.Mode == Upsert,
	}
	if keys, neverNull := t.uniqueKeys(); len(keys) > 0 && (neverNull > 0 || info.Key != nil) {
		info.Unique = keys[0]
	}
	t.key, t.keyCheck = info.Key, t.newKeyCheck()
	info.Independent, info.Triggered = t.table.Independent, t.table.Triggered
	if t.table.SelfReferring {
		info.Serial = "its rows refer to each other, and so must keep their order"
	}
	if t.table.Indirect {
		info.Hides, info.HidesAll = "a view or a row policy may not show them all", true
	}
	if t.plan.Mode == Insert {
		return info, nil
	}
	keys, err := t.conflictKeys(log)
	info.Overwrites = info.Overwrites && len(keys) > 0
	if len(keys) == 1 { // which need not be the table's first
		t.matchBy(keys[0], &info)
	}
	info.Merges = len(keys) > 1 || info.Key == nil || slices.ContainsFunc(info.Key, func(i int) bool {
		return t.columns[i].Type.Kind == record.Text && !t.db.dialect.Traits().ExactKeys
	})
	info.Displaces = info.Merges && (t.keysToMeetOn() > 1 || t.table.LooseKey)
	if slices.ContainsFunc(keys, func(key []string) bool { return t.mayRepeat(key, source) }) {
		info.Serial = "the source may repeat a key, and the last such row must be the one that is kept"
		if t.plan.Mode != InsertIgnore {
			info.Hides = "where keys repeat, later rows replace earlier ones"
		}
	}
	return info, err
}

// keysToMeetOn counts the unique keys, but for those with a column that the table numbers itself.
func (t *target) keysToMeetOn() int {
	written := record.Names(t.columns)
	isNumbered := func(name string) bool {
		i := slices.Index(t.table.names(), name)
		return i >= 0 && t.table.Columns[i].FillsNull && !slices.Contains(written, name)
	}
	keys := slices.DeleteFunc(slices.Clone(t.table.Keys), func(key []string) bool { return slices.ContainsFunc(key, isNumbered) })
	return len(keys)
}

// matchBy makes the key on which rows meet the one by which they are found and compared.
func (t *target) matchBy(key []string, info *connector.TargetInfo) {
	info.Unique, info.Key = make([]int, len(key)), nil
	for i, name := range key {
		info.Unique[i] = slices.Index(record.Names(t.columns), name)
	}
	if !t.table.Inherited && !slices.ContainsFunc(info.Unique, func(i int) bool { return !t.columns[i].Type.Matchable() }) {
		info.Key = info.Unique
	}
	t.key = info.Key
}

// pair returns the index in the table of each column to write.
func (t *target) pair(source []record.Column, log *slog.Logger) ([]int, error) {
	wanted := t.writer.Columns
	if t.writer.Adapt && !t.writer.Unnamed {
		for _, name := range t.namesFor(source) {
			wanted = append(wanted, config.Phrase{Text: name})
		}
	}
	if lacking := t.lacking(source); len(lacking) > 0 {
		return nil, config.Place{}.Errorf("%s has %w %s, which the source has; it has %s. "+
			"Add it with --add-columns, or leave it out with --exclude-columns", t.name.Text, connector.ErrNoColumn,
			strings.Join(lacking, " or "), strings.Join(t.table.names(), ", "))
	}
	var indexes []int
	if len(wanted) == 0 {
		indexes = t.table.star()
		if len(indexes) > len(source) {
			indexes = slices.DeleteFunc(indexes, func(i int) bool { return t.table.Columns[i].Generated })
		}
	}
	names := t.table.names()
	for _, name := range wanted {
		index := t.namer.column(names, name.Text)
		switch {
		case index < 0:
			return nil, name.Place.Errorf("%s has no column %s; it has %s", t.name.Text, name.Text, strings.Join(names, ", "))
		case slices.Contains(indexes, index):
			return nil, name.Place.Errorf("the column %s is named twice", name.Text)
		}
		indexes = append(indexes, index)
	}
	if len(source) > 0 && len(source) != len(indexes) {
		return nil, config.WidthError(t.writer.ColumnsPlace, len(source), len(indexes))
	}
	if len(wanted) == 0 && !t.writer.Adapt {
		return indexes, t.checkOrder(source, indexes, log)
	}
	return indexes, nil
}

// lacking returns the columns of a copy's source that the table does not have.
func (t *target) lacking(source []record.Column) (lacking []string) {
	if !t.writer.Adapt || t.writer.Unnamed {
		return nil
	}
	names := t.table.names()
	for _, name := range t.namesFor(source) {
		if t.namer.column(names, name) < 0 {
			lacking = append(lacking, name)
		}
	}
	return lacking
}

// namesFor shortens the names of a copy's columns so that every server takes them, unless the table has them whole.
func (t *target) namesFor(source []record.Column) []string {
	names := record.FitNames(record.Names(source), schema.MaxNameBytes)
	for i := 0; i < len(names) && t.table != nil; i++ {
		if names[i] != source[i].Name && t.namer.column(t.table.names(), source[i].Name) >= 0 {
			names[i] = source[i].Name
		}
	}
	return names
}

// conflictKeys returns the unique keys on which a written row can meet an old
// one, and sets the plan's Key if the engine needs it named.
func (t *target) conflictKeys(log *slog.Logger) ([][]string, error) {
	written := record.Names(t.columns)
	keys := slices.DeleteFunc(slices.Clone(t.table.Keys), func(key []string) bool { return !containsAll(written, key) })
	traits := t.db.dialect.Traits()
	if t.plan.Mode == Replace && traits.NoReplace {
		log.Warn(fmt.Sprintf("%s has no REPLACE, so rows are upserted: columns that the job does not write keep their values",
			t.db.server.System().Name))
		t.plan.Mode = Upsert
	}
	if t.plan.Mode != Upsert || traits.AnyKeyUpserts && !t.writer.Adapt {
		if len(keys) == 0 {
			log.Warn(fmt.Sprintf("no unique key of %s is among the columns written, so %s may only insert",
				t.name.Text, t.plan.Mode))
		}
		return keys, nil
	}

	all := slices.Clone(keys)
	var named []string
	place, names := t.writer.ModePlace, t.table.names()
	for _, name := range t.writer.Key {
		index := t.namer.column(names, name.Text)
		place = name.Place
		if index < 0 {
			return nil, place.Errorf("%s has no column %s", t.name.Text, name.Text)
		}
		named = append(named, names[index])
	}
	if len(named) > 0 {
		keys = slices.DeleteFunc(keys, func(key []string) bool { return !containsAll(key, named) || !containsAll(named, key) })
	}
	switch {
	case len(keys) == 0 && len(named) > 0:
		return nil, place.Errorf("an upsert needs a unique key on (%s) in %s, and those columns among the ones written",
			strings.Join(named, ", "), t.name.Text)
	case len(keys) == 0:
		return nil, place.Errorf("an upsert needs a primary or unique key of %s among the columns written", t.name.Text)
	}
	if traits.AnyKeyUpserts {
		return all, nil
	}
	for _, name := range keys[0] {
		t.plan.Key = append(t.plan.Key, t.db.dialect.QuoteName(name))
	}
	return keys[:1], nil
}

// mayRepeat reports whether two rows of the source can have one value of a key.
func (t *target) mayRepeat(key []string, source []record.Column) bool {
	var unique []string
	for i := range source {
		if !source[i].Key {
			continue
		}
		if !t.keepsApart(&source[i].Type, &t.columns[i].Type) {
			return true
		}
		unique = append(unique, t.columns[i].Name)
	}
	return len(unique) == 0 || !containsAll(key, unique)
}

// keepsApart reports whether values that differ in the source still do in the table.
func (t *target) keepsApart(from, to *record.Type) bool {
	switch {
	case record.SameNative(from, to):
		return true
	case wholeNumbers(from):
		return to.Kind == record.Int || to.Kind == record.Decimal || to.Kind == record.Text
	case from.Kind == record.Text:
		return to.Kind == record.Text && !to.Has(record.Padded) && !t.db.dialect.Traits().BlindCollations
	}
	return from.Kind == record.UUID || from.Kind == record.Date
}
