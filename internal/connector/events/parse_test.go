package events

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
)

const (
	binlogURL = `jdbcUrl: "jdbc:mysql://db:3306/shop"`
	walURL    = `url: "jdbc:postgresql://db/shop", tableList: ["public.s"]`
)

func TestBadKeysAreRefusedByName(t *testing.T) {
	for keys, want := range map[string]string{
		`cat: "insert,upsert"`: `cat: unknown kind of change "upsert"`,
		`cat: ","`:             "names no kind",
		`table: ["a("]`:        "is not a regular expression",
		`filter: ","`:          "names no table",
		`start: "now"`:         "start: expected an object",
		`start: {position: 4}`: "needs a journalName",
		`start: {journalName: "b.1", position: -1}`: "expected an offset",
		`start: {timestamp: 1610525946}`:            "milliseconds",
		`ddlSkip: false`:                            "not supported",
		`jdbcUrl: ""`:                               "unless there is a host",
		`jdbcUrl: "jdbc:postgresql://db/shop"`:      "the plugin is for MySQL",
	} {
		_, file := parse(t, false, config.ChunJun, binlogURL, keys)
		wantError(t, file.Err(), want)
	}
	for keys, want := range map[string]string{
		`slotName: "a'; --"`:     "lower-case letters",
		`allowCreateSlot: false`: "slotName: is required",
		`lsn: "16/"`:             "16/B374D848",
		`lsn: -1`:                "16/B374D848",
		`tableList: []`:          "tableList",
		`url: ""`:                "url",
	} {
		_, file := parse(t, true, config.FlinkX, walURL, keys)
		wantError(t, file.Err(), want)
	}
}

func TestTablesAreChosenAsThePeersDo(t *testing.T) {
	listed := []connector.ListedTable{
		{Schema: "shop", Name: "orders"}, {Schema: "shop", Name: "orders_2"}, {Schema: "shop", Name: "a$b"}, {Schema: "hr", Name: "orders"},
	}
	for keys, want := range map[string]string{
		`table: []`:                             "shop.orders shop.orders_2 shop.a$b",
		`table: ["ORDERS"]`:                     "shop.orders",
		`table: ["a$b", "hr.orders"]`:           "shop.a$b hr.orders",
		`table: ["orders_\\d"], filter: ".*"`:   "shop.orders_2",
		`filter: ".*\\.orders, shop\\.ord.*_2"`: "shop.orders shop.orders_2 hr.orders",
		`jdbcUrl: "", host: "db"`:               "shop.orders shop.orders_2 shop.a$b hr.orders",
	} {
		r, file := parse(t, false, config.FlinkX, binlogURL, keys)
		check(t, file.Err())
		picked, err := r.patterns.pick(listed)
		check(t, err)
		var names []string
		for _, table := range picked {
			names = append(names, table.Schema+"."+table.Name)
		}
		got := strings.Join(names, " ")
		if got != want {
			t.Errorf("%s picks %s, want %s", keys, got, want)
		}
	}
	r, _ := parse(t, false, config.FlinkX, binlogURL, `table: ["orders", "order"]`)
	_, err := r.patterns.pick(listed)
	wantError(t, err, "table[1]", "no table")
}

// A job finds its slot by this name.
func TestTheDerivedNameOfASlotNeverChanges(t *testing.T) {
	for _, keys := range []string{`pavingData: true`, `lsn: 7, password: "other", cat: "DELETE, update,insert"`} {
		r, file := parse(t, true, config.FlinkX, walURL, keys)
		check(t, file.Err())
		if got := r.subscription(new(connector.WriterInfo)); got != "waybill_events_eb304cf9225c3e26" {
			t.Errorf("with %s it is %s", keys, got)
		}
	}
}
