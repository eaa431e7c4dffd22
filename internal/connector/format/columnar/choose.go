package columnar

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// choose finds the job's columns in every file. With none, it takes each that any file has.
func (r *Reader) choose(reader *format.ReadOptions, log *slog.Logger) error {
	if len(r.wanted) == 0 {
		r.wanted = reader.WithFolders(r.everyField())
	}
	for i := range r.wanted {
		column, err := r.find(i, log)
		if err != nil {
			return err
		}
		r.columns = append(r.columns, column)
	}
	return nil
}

func (r *Reader) everyField() (all []format.Column) {
	seen, spelling := map[string]bool{}, map[string]string{}
	for i := range r.files {
		fields := r.files[i].fields
		for _, field := range fields {
			// Names that differ in case are one column, unless a file has both.
			other, known := spelling[strings.ToLower(field.Name)]
			if !seen[field.Name] && (!known || slices.ContainsFunc(fields, func(f Field) bool { return f.Name == other })) {
				seen[field.Name], spelling[strings.ToLower(field.Name)] = true, field.Name
				all = append(all, format.Column{Name: field.Name, Index: -1})
			}
		}
	}
	return all
}

func named(fields []Field, name string) int {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// pick prefers a name to a place, and takes a field of another name only if anyName is set.
// Old Hive names no fields, and keeps the table's order.
func pick(fields []Field, name string, place int, anyName bool) int {
	if i := named(fields, name); i >= 0 {
		return i
	}
	if place < len(fields) && (anyName || fields[place].Name == "_col"+strconv.Itoa(place)) {
		return place
	}
	return -1
}

// placeOf returns where a column is expected, and whether to take any field there.
// If some file has its name, a file that does not lacks the column.
func (r *Reader) placeOf(position int) (place int, anyName bool) {
	if want := &r.wanted[position]; want.Index >= 0 {
		return want.Index, !slices.ContainsFunc(r.files, func(f file) bool { return named(f.fields, want.Name) >= 0 })
	}
	for _, before := range r.wanted[:position] {
		if before.InFile() {
			place++
		}
	}
	return place, false
}

// find settles one column. It is NULL in a file from before it was added to the table.
func (r *Reader) find(position int, log *slog.Logger) (record.Column, error) {
	want := &r.wanted[position]
	column := record.Column{Name: want.Name, Type: record.Type{Kind: cmp.Or(want.Kind, record.Text)}}
	var first, lacking, shifted *file
	var untyped bool
	place, anyName := r.placeOf(position)
	for i := range r.files {
		f, picked := &r.files[i], -1
		if want.InFile() {
			picked = pick(f.fields, want.Name, place, anyName)
		}
		f.picks = append(f.picks, picked)
		if picked < 0 {
			if want.InFile() && f.fields != nil {
				lacking = cmp.Or(lacking, f)
			}
			continue
		}
		field := &f.fields[picked]
		if field.Unreadable != "" {
			return column, config.Place{File: f.String()}.Errorf("the column %s is %s, which is not supported; "+
				"name the other columns in a job", field.Name, field.Unreadable)
		}
		if field.Type.Kind == record.Null {
			untyped = true
			continue
		}
		if first != nil && anyName && hasMoved(f.fields, picked, first.fields[first.picks[position]].Name) {
			shifted = cmp.Or(shifted, f)
		}
		t := r.asDeclared(field.Type, want)
		if first == nil {
			first, column.Type = f, t
			if !want.Named() {
				column.Name = field.Name
			}
			continue
		}
		both, ok := wider(column.Type, t)
		if !ok {
			return column, fmt.Errorf("the column %s holds %s values in %s, and %s values in %s",
				column.Name, kindName(&column.Type), first, kindName(&t), f)
		}
		column.Type = both
	}
	if shifted != nil {
		log.Warn(fmt.Sprintf("index %d is the column %s in %s, but another in %s; give the job's columns their names",
			place, first.fields[place].Name, first, shifted))
	}
	switch {
	case lacking != nil && first == nil && !untyped:
		names := make([]string, len(lacking.fields))
		for i := range names {
			names[i] = lacking.fields[i].Name
		}
		return column, config.Place{File: lacking.String()}.Errorf("the file has no column %s; it has %s",
			want.Name, strings.Join(names, ", "))
	case lacking != nil:
		log.Warn(fmt.Sprintf("the column %s is NULL in files that lack it, such as %s", column.Name, lacking))
	}
	return column, nil
}

// hasMoved reports whether a file has a name in another place than the given one.
func hasMoved(fields []Field, place int, name string) bool {
	found := named(fields, name)
	return found >= 0 && found != place
}

// asDeclared keeps a file's own type, which says more than a job's, unless the file has only text or bytes,
// or a nested value is wanted as text.
func (r *Reader) asDeclared(own record.Type, want *format.Column) record.Type {
	if r.casts.DataX && own.Kind == record.Int && want.Kind != record.Int {
		own.Traits |= record.Numeral
	}
	if want.Kind == record.Text && (own.Kind == record.Array || own.Has(record.Nested)) {
		return TextType
	}
	if want.Kind == record.Null || want.Kind == own.Kind ||
		own.Kind != record.Text && (own.Kind != record.Bytes || want.Kind != record.Text) {
		return own
	}
	return record.Type{Kind: want.Kind, Zone: r.casts.Zone}
}

func kindName(t *record.Type) string {
	if t.Kind == record.Array {
		return t.Name
	}
	return t.Kind.String()
}

// wider returns a type that holds the values of two, if there is one. Arrays that the first release wrote are text.
func wider(a, b record.Type) (_ record.Type, ok bool) {
	switch {
	case a.Kind == record.Array && b.Kind == record.Array:
		element, ok := wider(*a.Elem, *b.Elem)
		return ListType(element), ok
	case a.Kind == record.Array && b.Kind == record.Text, a.Kind == record.Text && b.Kind == record.Array:
		return TextType, true
	case a.Kind != b.Kind && (!a.Kind.Inexact() || !b.Kind.Inexact()):
		return a, false
	case a.Kind == record.Decimal && a.Precision > 0 && b.Precision > 0:
		scale := max(a.Scale, b.Scale)
		return DecimalType(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale), true
	case a.Kind == record.Int && Bits(&b) > Bits(&a), b.Kind == record.Float, a.Kind == record.Decimal && b.Precision == 0:
		return b, true
	}
	return a, true
}
