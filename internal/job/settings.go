package job

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a job's zones must not depend on the machine

	"golang.org/x/text/encoding"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// settings fills in what lies outside job.content, and returns the number of
// reader channels, which decides how much a stream reader makes.
func (p *parser) settings(job *Job, root node) (readers int) {
	setting := root.get("job").get("setting")
	if outer := root.get("setting"); outer.set() {
		outer.warn("has no effect here; settings belong in job.setting")
	}
	readers = p.speed(job, setting.get("speed"), root.get("core").get("transport").get("channel").get("speed"))
	job.ErrorLimit = p.errorLimit(setting.get("errorLimit"))
	job.DryRun = setting.get("dryRun").boolean(false)
	p.timeText(job, root.get("common").get("column"))
	job.Totals = totals(setting.get("accumulators"))

	// Every run can be resumed, and more exactly than by a column.
	setting.get("restore").allow("isRestore", "isStream", "restoreColumnName", "restoreColumnIndex", "maxRowNumForCheckpoint")

	dirty := setting.get("dirty")
	folder := dirty.get("path")
	job.DirtyFolder = folder.filled()
	if hadoop := dirty.get("hadoopConfig"); job.DirtyFolder != "" && (hadoop.set() || strings.Contains(job.DirtyFolder, "://")) {
		paths := []Phrase{folder.phrase()}
		job.DirtyStore = p.hdfsStore(dirty, paths)
		job.DirtyFolder = paths[0].Text
	}

	log := setting.get("log")
	log.allow("level", "pattern", "path")
	if log.get("isLogger").boolean(false) {
		job.LogFolder = log.get("path").filled()
	}
	return readers
}

func (p *parser) speed(job *Job, speed, perChannel node) (readers int) {
	speed.allow("rebalance", "batchSize")
	channels := max(speed.get("channel").within(-1, MaxChannels, 1), 1)
	bytes, rows := speed.get("byte", "bytes").integer(0), speed.get("record").integer(0)
	channelBytes, channelRows := perChannel.get("byte").integer(0), perChannel.get("record").integer(0)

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
		channels = int(min(quotient, MaxChannels))
	}
	job.BytesPerSecond = jobRate(bytes, channelBytes, channels)
	job.RowsPerSecond = jobRate(rows, channelRows, channels)

	override := func(key string) int {
		if n := speed.get(key).within(-1, MaxChannels, 0); n > 0 {
			return n
		}
		return channels
	}
	readers, writers := override("readerChannel"), override("writerChannel")
	job.Channels = min(readers, writers)
	if readers != writers {
		speed.warn("a channel both reads and writes, so the job runs on %d, the lesser of its reader and writer channels",
			job.Channels)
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

func (p *parser) errorLimit(n node) ErrorLimit {
	rows, share := n.get("record"), n.get("percentage")
	if maxRows := p.options.ChunJunMaxRows; maxRows != nil && p.dialect == ChunJun {
		limit := ErrorLimit{Rows: -1, Setting: fmt.Sprintf("chunjun.dirty-data.max-rows %d", *maxRows)}
		if *maxRows >= 0 {
			limit.Rows = max(*maxRows-1, 0) // ChunJun fails on reaching it
		}
		return limit
	}
	if p.dialect != DataX && !n.single().is(loosejson.Object) {
		return ErrorLimit{Setting: fmt.Sprintf("a %s job without errorLimit allows none", p.dialect)}
	}
	if p.dialect == ChunJun {
		n.warn("ChunJun ignores errorLimit; with no chunjun.dirty-data.max-rows, waybill applies it as FlinkX does")
	}

	limit := ErrorLimit{Rows: rows.integer(-1), Share: share.number()}
	var settings []string
	if rows.set() {
		settings = append(settings, "errorLimit.record "+rows.text())
	}
	whole := big.NewRat(100, 1)
	if p.dialect == DataX {
		whole = big.NewRat(1, 1)
		if rows.set() && limit.Rows < 0 && len(p.faults) == 0 {
			rows.fail("must not be negative in a DataX job; leave it out for no limit")
		}
		if rows.set() {
			limit.Share = nil
		}
	}
	if limit.Share != nil {
		if limit.Share.Sign() < 0 || limit.Share.Cmp(whole) > 0 {
			share.fail("must be between 0 and %s in a %s job", whole.RatString(), p.dialect)
		}
		limit.Share.Quo(limit.Share, whole)
		settings = append(settings, "errorLimit.percentage "+share.text())
	}
	limit.Setting = strings.Join(settings, ", ")
	return limit
}

// timeText reads how the job converts between text and time.
func (p *parser) timeText(job *Job, n node) {
	n.allow("encoding")
	if p.dialect == DataX {
		job.Casts.DataX = true
		job.Casts.Charset = binaryCharset(n.get("encoding"))
	}
	if zone := n.get("timeZone"); zone.set() {
		var err error
		job.Casts.Zone, err = ParseZone(zone.filled())
		if err != nil {
			zone.fail("%v", err)
		}
	} else if p.dialect == DataX {
		job.Casts.Zone = time.FixedZone("GMT+8", 8*3600)
	}
	formats := &job.Casts.Formats
	formats.Date = n.get("dateFormat").timeFormat()
	formats.Time = n.get("timeFormat").timeFormat()
	formats.DateTime = n.get("datetimeFormat").timeFormat()
	for _, extra := range n.get("extraFormats").items() {
		formats.Extra = append(formats.Extra, extra.timeFormat())
	}
}

// binaryCharset only warns of an unknown name, as DataX does not look it up until a value needs it.
func binaryCharset(n node) encoding.Encoding {
	charset, err := LookUpCharset(n.text())
	if err != nil {
		n.warn("%v; binary data is taken to be UTF-8", err)
	}
	return charset.Encoding
}

// A plus sign that went through URL decoding is a space.
var fixedZone = regexp.MustCompile(`^(?:GMT|UTC)?([-+ ])(\d{1,2}):?(\d\d)?$`)

// javaZones are the short ids that Java knows and the zone database does not.
var javaZones = map[string]string{"CTT": "Asia/Shanghai", "JST": "Asia/Tokyo", "PST": "America/Los_Angeles", "Z": "UTC"}

// ParseZone reads a zone as Java names it: Asia/Shanghai, GMT+8 or +08:00.
func ParseZone(name string) (*time.Location, error) {
	if match := fixedZone.FindStringSubmatch(name); match != nil {
		hours, _ := strconv.Atoi(match[2])
		minutes, _ := strconv.Atoi(match[3])
		offset := hours*3600 + minutes*60
		if match[1] == "-" {
			offset = -offset
		}
		if hours <= 18 && minutes < 60 {
			return time.FixedZone(strings.Replace(name, " ", "+", 1), offset), nil
		}
	}
	if full, ok := javaZones[name]; ok {
		name = full
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("unknown time zone %q; write it like Asia/Shanghai or GMT+8", name)
	}
	return zone, nil
}
