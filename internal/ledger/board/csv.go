package board

import (
	"bufio"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/data/humanize"
)

const csvHeader = "status,verdict,taskId,sync,dueAt,appId,runId," +
	"numReads,numWrites,numErrors,numFiltered,startedAt,endedAt,problems\n"

// WriteCSV writes a line for each slot, in which no text is a formula.
func WriteCSV(to io.Writer, slots iter.Seq2[*Slot, error]) error {
	out := bufio.NewWriter(to)
	_, _ = out.WriteString(csvHeader) // the writer keeps its first error
	for slot, err := range slots {
		if err != nil {
			return err
		}
		if _, err := out.WriteString(csvLine(slot)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func csvLine(s *Slot) string {
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	texts := []string{
		string(s.Status), string(s.Verdict), s.TaskID, s.Sync, moment(s.DueAt), s.AppID, s.RunID,
		count(s.NumReads), count(s.NumWrites), count(s.NumErrors), count(s.NumFiltered),
		moment(s.StartedAt), moment(s.EndedAt), strings.Join(s.Remarks(), "; "),
	}
	fields := make([]*string, len(texts))
	for i := range texts {
		if texts[i] != "" {
			fields[i] = &texts[i]
		}
	}
	return humanize.CSVLine(false, fields...)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
