package textfile

import "testing"

func TestTheColumnsOfSeveralFilesGoByName(t *testing.T) {
	load(t, asCopy(), "id,name,day\n1,a,2024-01-31\n", "Day, ID, name\n2024-02-01, 2, b\n", "name,day,id\nc,,3\n").
		has("1|a|2024-01-31 / 2|b|2024-02-01 / 3|c|").hasColumns("id integer, name text, day date")
	load(t, asCopy(), "id,name,\n1,a,\n", "name,id,\nb,2,\n").has("1|a / 2|b")
}

func TestFilesWhoseColumnsCannotBePairedAreRefused(t *testing.T) {
	load(t, asCopy(), "id,name\n1,a\n", "id,city\n2,b\n").fails(`none named "name"`)
	load(t, asCopy(), "id,name\n1,a\n", "id,name,city\n2,b,c\n").fails("it has 3")
	load(t, asCopy(), "id,v,v\n1,a,b\n", "v,v,id\nc,d,2\n").fails(`two are named "v"`)
}

func TestAJobTakesColumnsByPositionWhateverTheirNames(t *testing.T) {
	load(t, asJob(), "a,b\n1,2\n", "b,a\n3,4\n").has("1|2 / 3|4").says("by position")
}

func TestARepeatedNameIsNumbered(t *testing.T) {
	load(t, asCopy(), "v,V,v_2,v\na,b,c,d\n").has("a|b|c|d").
		hasColumns("v text, V_3 text, v_2 text, v_4 text").says("column 2 is read as V_3")
	load(t, asCopy(), ",column_1,v\na,b,c\n").has("a|b|c").hasColumns("column_1 text, column_1_2 text, v text")
}

func TestAFirstRowWithADateIsNotTakenForAHeader(t *testing.T) {
	load(t, asCopy(), "ann,\"January 30, 2024\"\nbob,\"January 31, 2024\"\n").fails("--no-header")
}
