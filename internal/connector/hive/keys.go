package hive

import "github.com/waybill-sync/waybill/internal/connector/config"

var (
	urlKey = config.Key{Name: "jdbcUrl", Example: `"jdbc:hive2://host:10000/default"`, Help: "The HiveServer2 and the database."}

	loginKeys = config.Keys{
		urlKey,
		{Name: "username", Example: `""`, Help: "The account on the HiveServer2."},
		{Name: "password", Secret: true, Example: `""`, Help: "The account's password."},
		{Name: "schema", Help: "The database, in place of the one in the URL."},
	}
)

var readerKeys = config.Keys{
	{Name: "connection", Help: "Where to read, if the keys in it are not beside it.", Keys: config.Keys{
		urlKey,
		{Name: "table", Help: "The tables to read."},
		{Name: "querySql", Help: "Queries to run in place of reading tables."},
		{Name: "schema", Help: "The database, in place of the one in the URL."},
	}},
	{Name: "table", Example: `"name"`, Help: "The tables to read."},
	{Name: "querySql", Help: "Queries to run in place of reading tables."},
	{Name: "customSql", Help: "A query whose result takes the place of the table."},
	{Name: "column", Example: `["*"]`, Help: "The columns or expressions to read.", Keys: config.Keys{
		{Name: "name", Help: "The column, or an expression."},
		{Name: "value", Help: "A constant that every row has in place of a column."},
	}.With(config.Ignored("type", "index", "format", "customConverterType", "resourceName", "key", "isPart")...)},
	{Name: "where", Help: "A condition that the rows must meet."},
	{Name: "fetchSize", Default: "1000", Help: "The number of rows in each request."},
	{Name: "increColumn", Help: "It is not supported for Hive, and must not be set."},
}.With(config.Ignored("splitPk", "queryTimeOut")...)

var writerKeys = config.Keys{
	{
		Name: "tablesColumn", Required: true, Example: `"{\"name\": [{\"key\": \"id\", \"type\": \"bigint\"}]}"`,
		Help: "JSON that has the table's name, and the `key` and `type` of each column in the reader's order.",
	},
	{Name: "analyticalRules", Help: "The table's name, in which `${schema}` and `${table}` are filled in."},
	{Name: "distributeTable", Help: "It is not supported, and must not be set."},
	{Name: "partition", Default: "pt", Help: "The partition column that gets the time of the run."},
	{Name: "partitionType", Default: "DAY", Help: "How fine that time is: `DAY`, `HOUR` or `MINUTE`."},
	{Name: "writeMode", Default: "append", Help: "With `overwrite`, the run replaces the partitions that it has rows for."},
	{Name: "fileType", Default: "text", Example: `"orc"`, Help: "The format of a table that is created: `text`, `orc` or `parquet`."},
	{Name: "fieldDelimiter", Help: "The character between the fields of a text table that is created. The default is `\\001`."},
	{Name: "encoding", Help: "The encoding of a text table that is created."},
	{Name: "charsetName", Help: "Another name for `encoding`."},
	{Name: "compress", Help: "The compression, in place of the table's."},
	{Name: "maxFileSize", Default: "1073741824", Help: "The number of bytes at which another file is begun."},
}.With(config.Ignored("column", "rowGroupSize", "enableDictionary", "flushInterval", "nextCheckRows", "bufferSize")...)
