package hive

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

func parseReader(n config.Node, _ connector.Settings) connector.Reader {
	from := n
	switch connections := n.Get("connection").Items(); len(connections) {
	case 0:
	case 1:
		from = connections[0]
	default:
		n.Get("connection").Fail("hivereader takes one connection")
	}
	r := &queryReader{where: n.Get("where").Filled(), fetchSize: n.Get("fetchSize").WithinOr(-1<<31, 1<<20, 1000)}
	if r.fetchSize < 1 { // as some jobs have it for MySQL's driver
		r.fetchSize = 1000
	}
	r.server = parseServer(from.Get("jdbcUrl").Required().Single(), n)
	r.server.database = strings.ToLower(cmp.Or(from.Get("schema").Filled(), n.Get("schema").Filled(), r.server.database))
	if column := n.Get("increColumn"); column.Set() {
		column.Fail("hivereader has no incremental mode; pick the new rows with where")
	}
	trim := func(sql string) string { return strings.TrimRight(sql, "; \t\r\n") }
	for _, q := range from.Get("querySql").Phrases() {
		r.queries, r.custom = append(r.queries, namedQuery{" (query)", trim(q.Text)}), true
	}
	if r.custom {
		n.Allow("column")
		return r
	}
	tables := from.Get("table").Phrases()
	if custom := n.Get("customSql"); custom.Set() {
		tables, r.custom = []config.Phrase{{Text: "(\n" + trim(custom.Filled()) + "\n) custom"}}, true
	} else if tables == nil {
		from.Get("table").Required()
	}
	list := r.parseColumns(n.Get("column"))
	for _, table := range tables {
		q := namedQuery{"." + table.Text, "SELECT " + list + " FROM " + table.Text}
		if r.custom {
			q.name = " (query)"
		}
		if r.where != "" {
			q.sql += " WHERE " + trim(r.where)
		}
		r.queries = append(r.queries, q)
	}
	return r
}

// parseColumns returns the list to select. As in the peers, a column is SQL.
func (r *queryReader) parseColumns(n config.Node) string {
	items := n.Items()
	if len(items) == 0 || config.AllColumns(items) {
		return "*"
	}
	var list []string
	for _, item := range items {
		switch {
		case item.IsScalar():
			list = append(list, item.Filled())
		case item.Get("value").Present():
			list = append(list, quoteText(item.Get("value").Filled())+" AS "+quoteName(cmp.Or(item.Get("name").Filled(), "constant"+strconv.Itoa(len(list)))))
		default:
			list = append(list, item.Get("name").Required().Filled())
		}
	}
	r.width = len(list)
	return strings.Join(list, ", ")
}

var periods = map[string]string{"day": "20060102", "hour": "2006010215", "minute": "200601021504"}

func parseWriter(n config.Node, _ connector.ReaderInfo) connector.Writer {
	s := parseServer(n.Get("jdbcUrl").Required().Single(), n)
	schema := n.Get("schema").Filled()
	s.database = strings.ToLower(cmp.Or(schema, s.database))
	w := &writer{partitionBy: []string{strings.ToLower(n.Get("partition").Filled())}, period: periods[n.Get("partitionType").Word()]}
	w.warehouse = warehouse{
		name: s.String(), hadoop: s.hadoop, open: func() database { return newServer(s) },
		zoneAdvice: "set common.column.timeZone to that zone",
	}
	if w.period == "" {
		n.Get("partitionType").Fail("expected DAY, HOUR or MINUTE")
	}
	if !isName(w.partitionBy[0]) {
		n.Get("partition").Refuse("expected the name of one column")
	}
	w.parseTable(n, schema)
	w.parseFiles(n)
	return w
}

func (w *writer) parseTable(n config.Node, schema string) {
	key := n.Get("tablesColumn")
	var tables map[string][]struct{ Key, Type string }
	if err := json.Unmarshal([]byte(key.Filled()), &tables); err != nil || len(tables) == 0 {
		key.Refuse(`expected text that has JSON such as {"orders": [{"key": "id", "type": "bigint"}]}`)
		return
	}
	if len(tables) > 1 || n.Get("distributeTable").Set() {
		key.Fail("a job writes to one table of Hive's; sorting rows into several is not supported")
	}
	name := slices.Min(slices.Collect(maps.Keys(tables)))
	rule := cmp.Or(n.Get("analyticalRules").Text(), name)
	w.table = strings.ToLower(strings.NewReplacer("${schema}", schema, "${table}", name).Replace(rule))
	if !isName(w.table) {
		key.Fail("the table would be called %q, but Hive needs a name of letters, digits and underscores", w.table)
	}
	if strings.Contains(rule, "${table}") {
		w.namedAfter = name
	}
	for _, c := range tables[name] {
		w.columns = append(w.columns, column{strings.ToLower(c.Key), peersType(c.Type)})
	}
	w.columnsPlace = key.Place
	if w.columns == nil {
		key.Fail("the table has no columns")
	}
}

// peersTypes has the types that FlinkX and ChunJun give to the columns of a table that they create. The rest are strings.
var peersTypes = map[string]string{
	"bit": "tinyint", "tinyint": "tinyint", "smallint": "smallint",
	"int": "int", "mediumint": "int", "integer": "int", "year": "int", "int2": "int", "int4": "int", "int8": "int",
	"numeric": "bigint", "number": "bigint", "bigint": "bigint",
	"real": "float", "float": "float", "float2": "float", "float4": "float",
	"float8": "double", "double": "double", "binary_double": "double",
	"decimal": "decimal(10,0)", "binary": "binary", "boolean": "boolean", "date": "date", "timestamp": "timestamp",
}

func peersType(name string) string {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if t, err := files.HiveType(name); err == nil && t.Precision > 0 && strings.HasPrefix(name, "decimal") {
		return columnar.DecimalType(t.Precision, t.Scale).Name
	}
	return cmp.Or(peersTypes[name], "string")
}

func (w *writer) parseFiles(n config.Node) {
	var err error
	w.format, err = parseFormat(n.Get("fileType").Word())
	if err != nil {
		n.Get("fileType").Fail("%v", err)
	}
	if key := n.Get("fieldDelimiter"); key.Set() {
		w.delimiter, err = format.ParseDelimiter(key.Filled())
		if err != nil || len(w.delimiter) > 1 {
			key.Fail("Hive separates fields by one ASCII character")
		}
	}
	if key := n.Get("compress"); key.Set() {
		asked, err := codec.Parse(key.Word())
		if err != nil {
			key.Fail("%v", err)
		}
		w.compression = &asked
	}
	if charset := n.Get("encoding", "charsetName").Filled(); !strings.EqualFold(charset, "UTF-8") {
		w.charset = charset
	}
	w.files.MaxBytes = max(n.Get("maxFileSize").Int(), 0)
	switch mode := n.Get("writeMode"); mode.Word() {
	case "append":
		w.files.Mode = files.Append
	case "overwrite":
		w.files.Mode = files.Clear
	default:
		mode.Fail("unknown write mode %q; use append or overwrite", mode.Text())
	}
}
