package jobfile

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
)

// settings fills in what lies outside job.content, and returns the number of
// reader channels, which decides how much a stream reader makes.
func settings(j *job.Job, root config.Node, options job.Options) (readers int) {
	setting := root.Get("job").Get("setting")
	if outer := root.Get("setting"); outer.Set() {
		outer.Warn("has no effect here; settings belong in job.setting")
	}
	readers = parseSpeed(j, setting.Get("speed"), root.Get("core").Get("transport").Get("channel").Get("speed"))
	j.ErrorLimit = errorLimit(setting.Get("errorLimit"), options.ChunJunMaxRows)
	if rows := options.ErrorLimit; rows != nil {
		j.ErrorLimit = job.ErrorLimit{Rows: *rows, Setting: fmt.Sprintf("--error-limit %d", *rows)}
	}
	j.DryRun = setting.Get("dryRun").Bool()
	timeText(j, root.Get("common").Get("column"))
	j.Totals = totals(setting.Get("accumulators"))

	setting.Get("restore").Allow()

	if s, path := files.ParseFolder(setting.Get("dirty")); path != "" {
		j.DirtyFolder = &job.Folder{
			Path:      path,
			Local:     s.Protocol == store.Disk,
			OpenStore: func() store.Store { return files.OpenStore(s) },
		}
	}

	log := setting.Get("log")
	log.Allow("path")
	if log.Get("isLogger").Bool() {
		j.LogFolder = log.Get("path").Filled()
	}
	return readers
}

func parseSpeed(j *job.Job, speed, perChannel config.Node) (readers int) {
	channels := max(speed.Get("channel").Within(-1, job.MaxChannels), 1)
	bytes, rows := speed.Get("byte", "bytes").Int(), speed.Get("record").Int()
	channelBytes, channelRows := perChannel.Get("byte").Int(), perChannel.Get("record").Int()

	// In DataX, a job's rate over a channel's rate replaces the channel count.
	quotient := int64(0)
	for _, rate := range [][2]int64{{bytes, channelBytes}, {rows, channelRows}} {
		if rate[0] > 0 && rate[1] > 0 {
			if n := max(rate[0]/rate[1], 1); quotient == 0 || n < quotient {
				quotient = n
			}
		}
	}
	if quotient > 0 {
		channels = int(min(quotient, job.MaxChannels))
	}
	j.BytesPerSecond = jobRate(bytes, channelBytes, channels)
	j.RowsPerSecond = jobRate(rows, channelRows, channels)

	override := func(key string) int {
		if n := speed.Get(key).Within(-1, job.MaxChannels); n > 0 {
			return n
		}
		return channels
	}
	readers, writers := override("readerChannel"), override("writerChannel")
	j.Channels = min(readers, writers)
	if readers != writers {
		speed.Warn("a channel both reads and writes, so the job runs on %d, the lesser of its reader and writer channels",
			j.Channels)
	}
	return readers
}

func jobRate(whole, perChannel int64, channels int) int64 {
	const unlimited = 1 << 50 // far past any rate, and far from overflow
	switch {
	case whole > 0:
		return whole
	case perChannel > 0 && perChannel < unlimited:
		return perChannel * int64(channels)
	}
	return 0
}

// ChunJunErrorLimit returns the most dirty rows that chunjun.dirty-data.max-rows allows, or -1 for any number.
func ChunJunErrorLimit(maxRows int64) int64 {
	if maxRows < 0 {
		return -1
	}
	return max(maxRows-1, 0) // ChunJun fails on reaching it
}

func errorLimit(n config.Node, maxRows *int64) job.ErrorLimit {
	rows, share := n.Get("record"), n.Get("percentage")
	if maxRows != nil && n.Dialect() == config.ChunJun {
		return job.ErrorLimit{Rows: ChunJunErrorLimit(*maxRows), Setting: fmt.Sprintf("chunjun.dirty-data.max-rows %d", *maxRows)}
	}
	if n.Dialect() != config.DataX && !n.Single().IsObject() {
		return job.ErrorLimit{Setting: fmt.Sprintf("a %s job without errorLimit allows no dirty rows", n.Dialect())}
	}
	if n.Dialect() == config.ChunJun {
		n.Warn("ChunJun ignores errorLimit; with no chunjun.dirty-data.max-rows, waybill applies it as FlinkX does")
	}

	limit := job.ErrorLimit{Rows: rows.IntOr(-1), Share: share.Number()}
	var settings []string
	if rows.Set() {
		settings = append(settings, "errorLimit.record "+rows.Text())
	}
	whole := big.NewRat(100, 1)
	if n.Dialect() == config.DataX {
		whole = big.NewRat(1, 1)
		if rows.Set() && limit.Rows < 0 && n.File.Err() == nil {
			rows.Fail("must not be negative in a DataX job; leave it out for no limit")
		}
		if rows.Set() {
			limit.Share = nil
		}
	}
	if limit.Share != nil {
		if limit.Share.Sign() < 0 || limit.Share.Cmp(whole) > 0 {
			share.Fail("must be between 0 and %s in a %s job", whole.RatString(), n.Dialect())
		}
		limit.Share.Quo(limit.Share, whole)
		settings = append(settings, "errorLimit.percentage "+share.Text())
	}
	limit.Setting = strings.Join(settings, ", ")
	return limit
}

// timeText reads how the job converts between text and time.
func timeText(j *job.Job, n config.Node) {
	n.Allow("encoding")
	if n.Dialect() == config.DataX {
		j.Casts.DataX = true
		j.Casts.Charset = binaryCharset(n.Get("encoding"))
	}
	if zone := n.Get("timeZone"); zone.Set() {
		var err error
		j.Casts.Zone, err = record.ParseZone(zone.Filled())
		if err != nil {
			zone.Fail("%v", err)
		}
	} else if n.Dialect() == config.DataX {
		j.Casts.Zone = time.FixedZone("GMT+8", 8*3600)
	}
	formats := &j.Casts.Formats
	formats.Date = n.Get("dateFormat").TimeFormat()
	formats.Time = n.Get("timeFormat").TimeFormat()
	formats.DateTime = n.Get("datetimeFormat").TimeFormat()
	for _, extra := range n.Get("extraFormats").Items() {
		formats.Extra = append(formats.Extra, extra.TimeFormat())
	}
}

// binaryCharset only warns of an unknown name, as DataX does not look it up until a value needs it.
func binaryCharset(n config.Node) encoding.Encoding {
	charset, err := record.LookUpCharset(n.Text())
	if err != nil {
		n.Warn("%v; binary data is taken to be UTF-8", err)
	}
	return charset.Encoding
}
