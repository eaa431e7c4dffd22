package files

import (
	"fmt"
	"testing"
)

func TestAParquetSchemaGivesHivesTypes(t *testing.T) {
	fields, rest, ok := cutSchemaFields(`required INT64 id = 1; optional BINARY name (UTF8); optional fixed_len_byte_array(9) amount (DECIMAL(20, 2));
		optional group tags (LIST) { repeated group list { optional int32 element (DATE); } }
		optional group pairs (MAP) { repeated group key_value { required binary key; required binary value; } } }`, 0)
	var got []string
	for _, field := range fields {
		got = append(got, field.name+":"+field.hiveType())
	}
	if want := "[id:bigint name:string amount:decimal(20,2) tags:array<date> pairs:]"; fmt.Sprint(got) != want || rest != "" || !ok {
		t.Errorf("got %s and %q, want %s", got, rest, want)
	}
}
