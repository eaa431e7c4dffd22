package textfile

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestATitleIsSkippedWithANote(t *testing.T) {
	const table = "id,name,city,zip\n1,a,b,c\n2,d,e,f\n"
	for title, note := range map[string]string{
		"Sales\n":                             `line 2, so the lines above that are not copied; line 1 has "Sales"`,
		"Sales\r\n\r\n":                       "line 3",
		"Sales,,,\n,,,\n":                     `line 1 has "Sales"`,
		",,,\n":                               "line 2",
		"\"Two\nlines\"\n":                    "line 3",
		"Sales\nExported,2024-01-31\n":        "line 3",
		"Sales, by region, in euros\n\n":      "line 3",
		"sep=,\nSales\nAll regions\n2024\n\n": "line 6",
	} {
		load(t, asCopy(), title+table).has("1|a|b|c / 2|d|e|f").hasColumns("id integer, name text, city text, zip text").says(note)
		load(t, asJob(record.Int, record.Text), title+table).has("1|a / 2|d").says(note)
	}
	load(t, asCopy(), "Staff\nname;city;team\nann;rome;red\n", "name;city;team\nbob;oslo;blue\n").
		has("ann|rome|red / bob|oslo|blue")
}

func TestWhatMayBeAHeaderOrARowIsNotSkippedAsATitle(t *testing.T) {
	for _, content := range []string{
		"name\nSmith, John\nDoe, Jane\n",
		"address\nMain Street, Rome, Italy\nHigh Street, Oslo, Norway\n",
		",count\nann,n/a\nbob,3\n",
		"Sales\n1,a,b\n2,c,d\n",
		"a,b\nfirst,x,y\nsecond,z,w\n",
		"1,a\nx,b,c,d\n2,e,f,g\n3,h,i,j\n",
	} {
		load(t, asCopy(), content).fails("--skip-lines 1")
		load(t, asJob(), content).fails(`"skipLines": 1`)
	}
}
