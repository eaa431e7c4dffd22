package e2e

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// The helpers here write job files as text. Keys are bare, and a later key
// replaces an earlier one, as the peers allow.

func plugin(name string, keys ...string) string {
	return fmt.Sprintf("{name: %q, parameter: {\n%s\n}}", name, strings.Join(keys, ",\n"))
}

func database(db *testserver.DB, end, url, input string, keys []string) string {
	return plugin(strings.ToLower(string(db.System))+end, append([]string{
		fmt.Sprintf("username: %q, password: %q", testserver.User, testserver.Password),
		fmt.Sprintf(`column: ["*"], connection: [{jdbcUrl: %q, %s}]`, cmp.Or(url, db.URL()), input),
	}, keys...)...)
}

func from(db *testserver.DB, table string, keys ...string) string {
	return fromURL(db, "", table, keys...)
}

func fromURL(db *testserver.DB, url, table string, keys ...string) string {
	return database(db, "reader", url, fmt.Sprintf("table: [%q]", table), keys)
}

func fromQuery(db *testserver.DB, query string) string {
	return database(db, "reader", "", fmt.Sprintf("querySql: [%q]", query), nil)
}

func into(db *testserver.DB, table string, keys ...string) string {
	return intoURL(db, "", table, keys...)
}

func intoURL(db *testserver.DB, url, table string, keys ...string) string {
	return database(db, "writer", url, fmt.Sprintf("table: [%q]", table), keys)
}

// fromFile reads columns of the types, or every field if there are none.
func fromFile(path, types string, keys ...string) string {
	columns := []string{`"*"`}
	for i, name := range strings.Fields(types) {
		columns = append(columns[:i], fmt.Sprintf("{index: %d, type: %q}", i, name))
	}
	return plugin("txtfilereader", append([]string{fmt.Sprintf("path: [%q], column: [%s]", path, strings.Join(columns, ", "))}, keys...)...)
}

// intoCSV replaces the files out/part*.
func intoCSV(keys ...string) string {
	return plugin("txtfilewriter",
		append([]string{`path: "out", fileName: "part", writeMode: "truncate", fileFormat: "csv", nullFormat: ""`}, keys...)...)
}

// inLake is a reader or writer of the plugin that reaches a store.
func inLake(l *testserver.Lake, end string, keys ...string) string {
	system := map[store.Protocol]string{store.Disk: "hdfs", store.HDFS: "hdfs", store.S3: "s3", store.FTP: "ftp", store.SFTP: "ftp"}[l.Config.Protocol]
	return plugin(system+end, append([]string{l.Keys()}, keys...)...)
}

// intoLake is intoCSV for any store and format. On S3 it empties the folder out/part.
func intoLake(l *testserver.Lake, fileFormat format.Type, keys ...string) string {
	keys = append([]string{fmt.Sprintf("fileFormat: %q",
		map[format.Type]string{format.Delimited: "csv", format.JSONLines: "jsonl", format.Parquet: "parquet", format.ORC: "orc"}[fileFormat])}, keys...)
	switch l.Config.Protocol {
	case store.Disk:
		return intoCSV(append(keys, fmt.Sprintf("path: %q", l.Path("out")))...)
	case store.S3:
		return inLake(l, "writer", append([]string{fmt.Sprintf("object: %q, writeSingleObject: false", l.Path("out/part"))}, keys...)...)
	}
	return inLake(l, "writer",
		append([]string{fmt.Sprintf(`path: %q, fileName: "part", writeMode: "truncate", nullFormat: ""`, l.Path("out"))}, keys...)...)
}

// counter makes the ids 1, 2, … with so many on each channel.
func counter(counts string) string {
	return plugin("streamreader", `column: [{name: "id", type: "id"}]`, "sliceRecordCount: "+counts)
}

var nowhere = plugin("streamwriter", "print: false")

func channels(n int) string { return fmt.Sprintf("speed: {channel: %d}", n) }

// job writes a job file, with errorLimit.record 10 unless the settings say otherwise.
func (u *user) job(reader, writer string, settings ...string) string {
	u.t.Helper()
	u.jobs++
	return u.write(fmt.Sprintf("job%d.json", u.jobs), fmt.Sprintf("{job: {\nsetting: {%s},\ncontent: [{\nreader: %s,\nwriter: %s\n}]}}\n",
		strings.Join(append([]string{"errorLimit: {record: 10}"}, settings...), ", "), reader, writer))
}

// transformed is a reader followed by transformers.
func transformed(reader string, transformers ...string) string {
	return reader + ",\ntransformer: [" + strings.Join(transformers, ",\n") + "]"
}

// totals declares control totals such as "sum amount", each of which is also its name.
func totals(totals ...string) string {
	entries := make([]string, len(totals))
	for i, total := range totals {
		kind, column, _ := strings.Cut(total, " ")
		entries[i] = fmt.Sprintf("{name: %q, kind: %q, column: %q}", total, kind, column)
	}
	return "accumulators: [" + strings.Join(entries, ", ") + "]"
}
