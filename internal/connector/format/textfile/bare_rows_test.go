package textfile

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/record"
)

func TestAJobLeavesOutBareDelimitersAfterItsTable(t *testing.T) {
	load(t, asJob(record.Int, record.Text), "id,v\n1,a\n,\n\n,,\n").has("1|a").says("lines 3 to 5 are not copied")
}

func TestBareDelimitersWithinATableAreDirtyInAnyPiece(t *testing.T) {
	const content = "id,v\n1,a\n,\n,\n\n,\n,\n,\n,\n2,b\n,\n,\n,\n,\n,\n,\n"
	for pieces := 1; pieces < 16; pieces++ {
		l := load(t, asJob(record.Int, record.Text), content)
		file := &l.reader.files[0]
		if pieces > 1 {
			file.cutter = &cutter{reader: l.reader, file: file, pieces: pieces}
		}
		l.has("1|a / dirty 3 / dirty 4 / dirty 6 / dirty 7 / dirty 8 / dirty 9 / 2|b").says("to 16 are not copied")
	}
}

func TestAJobThatCanHoldBareDelimitersKeepsThem(t *testing.T) {
	const content = "id,v\n1,a\n,\n"
	load(t, asJob(), content).has("1|a / |").says("copied as empty text")

	nulls := asJob(record.Int, record.Text)
	nulls.Format.Null = new("")
	load(t, nulls, content).has("1|a / |").says("")
}

func TestARunOfTheFirstReleaseGoesOnReadingAsItDid(t *testing.T) {
	job := asJob(record.Int, record.Text)
	job.Casts.FirstRelease = true
	load(t, job, "id,v\n1,a\n,\n").has("1|a / dirty 3")

	copied := asCopy()
	copied.Casts.FirstRelease = true
	load(t, copied, "day;v\n31/01/2024;1,5\n").has("31/01/2024|1,5").hasColumns("day text, v text")
}
