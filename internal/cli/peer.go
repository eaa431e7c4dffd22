package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/counters"
	"github.com/waybill-sync/waybill/internal/run/engine"
)

// Schedulers parse the output in this file, so it has the peers' own layout and
// arithmetic.

func dataXBytes(n int64) string {
	for power := 4; power > 0; power-- {
		if unit := int64(1) << (10 * power); n >= unit {
			return fmt.Sprintf("%.2f%cB", float64(n)/float64(unit), " KMGT"[power])
		}
	}
	return fmt.Sprintf("%dB", n)
}

// dataXRead is DataX's count of rows read, which leaves out the filtered ones.
func dataXRead(c counters.Counts) int64 { return c.Read - c.Filtered }

func wholeSeconds(d time.Duration) int64 { return max(int64(d.Seconds()), 1) }

func dataXProgress(c counters.Counts, took time.Duration, share float64) string {
	seconds := wholeSeconds(took)
	return fmt.Sprintf("Total %d records, %d bytes | Speed %s/s, %d records/s | Error %d records, %d bytes | "+
		" All Task WaitWriterTime %.3fs |  All Task WaitReaderTime %.3fs | Percentage %.2f%%",
		dataXRead(c), c.BytesRead, dataXBytes(c.BytesRead/seconds), c.Read/seconds, c.Dirty, c.BytesDirty,
		c.WriteTime.Seconds(), c.ReadTime.Seconds(), 100*share)
}

func writeDataXSummary(out io.Writer, result *engine.Result, transformers bool) {
	run, counts := result.Document, counters.Of(result.Totals)
	if !run.Verdict.Good() {
		return // DataX prints it on success only
	}
	took := run.EndedAt.Sub(run.StartedAt)
	fmt.Fprintf(out, "%s\n\n", dataXProgress(counts, took, 1))
	writeDataXLines(out, [][2]string{
		{"任务启动时刻", run.StartedAt.Local().Format(time.DateTime)},
		{"任务结束时刻", run.EndedAt.Local().Format(time.DateTime)},
		{"任务总计耗时", fmt.Sprintf("%ds", int64(took.Seconds()))},
		{"任务平均流量", dataXBytes(counts.BytesRead/wholeSeconds(took)) + "/s"},
		{"记录写入速度", fmt.Sprintf("%drec/s", counts.Written/wholeSeconds(took))},
		{"读出记录总数", strconv.FormatInt(dataXRead(counts), 10)},
		{"读写失败总数", strconv.FormatInt(counts.Dirty, 10)},
	})
	if transformers {
		writeDataXLines(out, [][2]string{
			{"Transformer成功记录总数", strconv.FormatInt(counts.Transformed, 10)},
			{"Transformer失败记录总数", strconv.FormatInt(counts.Rejected, 10)},
			{"Transformer过滤记录总数", strconv.FormatInt(counts.Dropped, 10)},
		})
	}
}

func writeDataXLines(out io.Writer, lines [][2]string) {
	for _, line := range lines {
		fmt.Fprintf(out, "%-26s: %19s\n", line[0], line[1])
	}
	fmt.Fprintln(out)
}

func writeFlinkXSummary(out io.Writer, result *engine.Result, dialect config.Dialect) {
	run := result.Document
	rule := strings.Repeat("*", 45)
	fmt.Fprintln(out, rule)
	for _, name := range slices.Concat(counters.UserNames, []string{counters.StartLocation, counters.EndLocation}) {
		value := strings.Trim(string(run.Accumulators[name]), `"`)
		if value == "" {
			continue
		}
		if name == counters.NumWrite && dialect != config.ChunJun {
			value = strconv.FormatInt(run.NumWrites+run.NumErrors, 10) // FlinkX counts dirty rows as written
		}
		fmt.Fprintf(out, "%-26s|  %s\n", name, value)
	}
	fmt.Fprintln(out, rule)
}
