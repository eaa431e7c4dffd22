package events

import (
	"cmp"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

func parseBinlog(n config.Node, dialects sqldb.Dialects) *reader {
	r := &reader{style: &flinkXBinlog}
	if n.Dialect() == config.ChunJun {
		r.style = &chunJunBinlog
	}
	address, host := n.Get("jdbcUrl").Single(), n.Get("host").Filled()
	hostPort := net.JoinHostPort(host, strconv.Itoa(n.Get("port").Within(1, math.MaxUint16)))
	if host == "" && !address.Set() {
		address.Fail("is required, unless there is a host")
		return r
	}
	r.server = dialects.ParseServer(address, "jdbc:mysql://"+hostPort+"/", "mysql")
	if host != "" {
		r.server.Hosts = []string{hostPort}
	}
	r.patterns = parsePatterns(n, r.server.Database)
	r.start = parseStart(n.Get("start"))
	r.paved = n.Get("pavingData").BoolOr(true)
	r.plain = n.Get("split").Bool()
	r.splits = n.Get("splitUpdate").Bool() || r.plain
	if key := n.Get("ddlSkip"); !key.Bool() {
		key.Fail("events for statements that change tables are not supported")
	}
	if key := n.Get("initialTableStructure"); key.Bool() {
		key.Fail("events for the definitions of tables are not supported")
	}
	r.parseShared(n)
	return r
}

func parseStart(n config.Node) (start sqldb.LogStart) {
	if !n.Set() {
		return start
	}
	if !n.IsObject() {
		n.Fail(`expected an object such as {"journalName": "binlog.000001", "position": 4}`)
		return start
	}
	start.File = n.Get("journalName", "journal-name").Filled()
	switch key := n.Get("position"); {
	case key.Int() < 0 || key.Int() > math.MaxUint32:
		key.Fail("expected an offset in a file of the binlog")
	case key.Int() > 0 && start.File == "":
		key.Fail("needs a journalName, which says in which file it is")
	default:
		start.Offset = uint64(key.Int())
	}
	const earliest = 1e11 // in 1973, and past any time in seconds
	switch key := n.Get("timestamp"); {
	case key.Int() >= earliest:
		start.Time = time.UnixMilli(key.Int())
	case key.Int() != 0:
		key.Fail("expected a time in milliseconds since 1970, which has 13 digits")
	}
	return start
}

var slotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

func parseWAL(n config.Node, dialects sqldb.Dialects) *reader {
	chunJun := n.Dialect() == config.ChunJun
	r := &reader{style: &flinkXWAL, wal: true}
	if chunJun {
		r.style = &chunJunWAL
	}
	address := n.Get("url", "jdbcUrl").Required().Single()
	if !address.Set() {
		return r
	}
	r.server = dialects.ParseServer(address, "", "postgresql")
	r.patterns = parseNames(n.Get("tableList"))
	r.start.Offset = parseLSN(n.Get("lsn"))
	r.paved = n.Get("pavingData").BoolOr(chunJun)
	r.splits = n.Get("splitUpdate").BoolOr(chunJun && r.paved)
	r.slot = n.Get("slotName").Filled()
	r.mayCreate = n.Get("allowCreateSlot", "allowCreated").BoolOr(!chunJun)
	switch key := n.Get("slotName"); {
	case r.slot == "" && !r.mayCreate:
		key.Fail("is required, unless allowCreateSlot is true")
	case r.slot != "" && !slotName.MatchString(r.slot):
		key.Fail("the name of a slot has up to 63 lower-case letters, digits and underscores")
	}
	if key := n.Get("temporary"); key.Bool() {
		key.Warn("the slot is permanent all the same, as a temporary one would lose the changes between two runs")
	}
	r.parseShared(n)
	return r
}

func parseLSN(n config.Node) uint64 {
	text := cmp.Or(n.Filled(), "0")
	if lsn, err := strconv.ParseUint(text, 10, 64); err == nil {
		return lsn
	}
	first, second, _ := strings.Cut(text, "/")
	high, highErr := strconv.ParseUint(first, 16, 32)
	low, lowErr := strconv.ParseUint(second, 16, 32)
	if highErr != nil || lowErr != nil {
		n.Fail("expected a number, or a place in the log such as 16/B374D848")
	}
	return high<<32 | low
}

var kindsByName = map[string]connector.ChangeKind{
	"insert": connector.Insert, "update": connector.Update, "delete": connector.Delete, "truncate": connector.Truncate,
}

func (r *reader) parseShared(n config.Node) {
	const day = 86_400_000
	r.server.User = cmp.Or(n.Get("username").Text(), r.server.User)
	r.server.Password = cmp.Or(secret.Password(n.Get("password").Text()), r.server.Password)
	r.poll = time.Duration(n.Get("pollingInterval").Within(1, day)) * time.Millisecond
	cat := n.Get("cat")
	names := strings.FieldsFunc(strings.ToLower(cat.Filled()), func(c rune) bool { return c == ',' || c == ' ' })
	if len(names) == 0 {
		cat.Fail("names no kind of change; use insert, update, delete or truncate")
	}
	for _, name := range names {
		kind, known := kindsByName[name]
		if !known {
			cat.Fail("unknown kind of change %q; use insert, update, delete or truncate", name)
		}
		r.kinds[kind] = true
	}
}
