package mysql

import (
	"database/sql/driver"
	"reflect"
)

// isSingleBit reports whether a query's column of bits has only one. The server says so, but
// the driver has no method that passes it on. If its fields are renamed, the answer is false.
func isSingleBit(rows driver.Rows, column int) bool {
	field := func(v reflect.Value, name string) reflect.Value {
		if v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		return v.FieldByName(name)
	}
	columns := field(field(reflect.Indirect(reflect.ValueOf(rows)), "rs"), "columns")
	if columns.Kind() != reflect.Slice || column >= columns.Len() {
		return false
	}
	length := field(columns.Index(column), "length")
	return length.CanUint() && length.Uint() == 1
}
