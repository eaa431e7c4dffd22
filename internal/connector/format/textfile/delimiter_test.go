package textfile

import (
	"strings"
	"testing"
)

func TestAnUnusualDelimiterIsFound(t *testing.T) {
	const table = "id,name,note\n1,\"a\",x|y\n2,,z\n"
	for _, delimiter := range []string{"~|~", "|~|", "^|^", "||", "::", "~", "^", "¦", "\x1f", "@@", "~,~"} {
		content := strings.ReplaceAll(table, ",", delimiter)
		load(t, asCopy(), content).has("1|a|x|y / 2||z").hasColumns("id integer, name text, note text").says("--delimiter")
	}
	load(t, asCopy(), "Sales\nid~|~name\n1~|~a\n2~|~b\n").has("1|a / 2|b")
}

func TestADelimiterThatMayBePartOfTheValuesIsAskedFor(t *testing.T) {
	load(t, asCopy(), "id,#tag\n1,#a\n").fails(`",#" or ","; give --delimiter`)
	load(t, asCopy(), "id<|>v\n1<|>a\n").fails(`"<|>" or "|"; give --delimiter`)
	headless := asCopy()
	headless.Header = false
	load(t, headless, "1~|~a\n2~|~b\n").fails("--delimiter")
	load(t, headless, "std::map\nstd::set\n").fails("--delimiter")
}

func TestSignsInValuesAreNotADelimiter(t *testing.T) {
	load(t, asCopy(), "id,price\n1,$5\n2,$6\n3,$7\n").has("1|$5 / 2|$6 / 3|$7")
	load(t, asCopy(), "type\nstd::map\nstd::set\nstd::list\n").has("std::map / std::set / std::list")
	load(t, asCopy(), "a::b,c\nd::e,f\n").has("d::e|f")
	load(t, asCopy(), "a,,b\n1,,2\n").has("1|2")
}

func TestTheLinesOfAQuotedValueDoNotChooseTheDelimiter(t *testing.T) {
	load(t, asCopy(), "id,script\n1,\"a;\nb;\nc;\nd;\"\n").hasColumns("id integer, script text")
}

func TestAJobIsToldOfALongerDelimiter(t *testing.T) {
	job := asJob()
	job.Format.Delimiter = "|"
	load(t, job, "id~|~v\n1~|~a\n").has("1~|~a").says(`also split evenly at "~|~"`)
}
