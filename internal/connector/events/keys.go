package events

import (
	"slices"

	"github.com/waybill-sync/waybill/internal/connector/config"
)

var loginKeys = config.Keys{
	{Name: "username", Example: `""`, Help: "The account."},
	{Name: "password", Secret: true, Example: `""`, Help: "The account's password."},
}

var sharedKeys = config.Keys{
	{
		Name: "cat", Default: "insert,update,delete", Example: `"insert,update,delete"`,
		Help: "The kinds of change that become events, with commas between them. `truncate` may be added.",
	},
	{
		Name: "pavingData", Example: "true",
		Help: "If it is true, each value has a field such as `after_id`, and otherwise the rows are JSON. " +
			"It is true unless it is given, except for FlinkX's `pgwalreader`.",
	},
	{
		Name: "splitUpdate", Dialect: config.ChunJun,
		Help: "If it is true, an update gives two events. For ChunJun's `pgwalreader` it follows `pavingData` unless it is given.",
	},
	{Name: "pollingInterval", Default: "5000", Help: "The time between two looks at the log, in milliseconds."},
}.With(config.Ignored("column")...)

var binlogKeys = slices.Concat(config.Keys{
	{Name: "jdbcUrl", Example: `"jdbc:mysql://host:3306/database"`, Help: "The server, and the database of the tables whose names give none."},
	{Name: "host", Help: "The server, in place of the one in the URL."},
	{Name: "port", Default: "3306", Help: "The port of `host`."},
}, loginKeys, config.Keys{
	{
		Name: "table", Example: `["name"]`,
		Help: "A list of tables, or of regular expressions for `database.table`. Without it and `filter`, all of the database's are read.",
	},
	{Name: "filter", Help: "Regular expressions for `database.table`, with commas between them. `table` outranks it."},
	{Name: "start", Help: "Where to start in the binlog, in place of the present.", Keys: config.Keys{
		{Name: "journalName", Help: "The binlog's file."},
		{Name: "journal-name", Dialect: config.ChunJun, Help: "Another name for `journalName`."},
		{Name: "position", Help: "The offset in that file at which a transaction begins."},
		{Name: "timestamp", Help: "A time in milliseconds since 1970. `position` outranks it."},
	}},
	{Name: "split", Dialect: config.ChunJun, Help: "It is like `splitUpdate`, and also gives the values under the plain names of their columns."},
	{Name: "ddlSkip", Default: "true", Help: "It must be true, as statements that change tables give no events."},
	{Name: "initialTableStructure", Help: "It is not supported, and must not be true."},
}, sharedKeys, config.Ignored(
	"schema", "database", "slaveId", "period", "bufferSize", "transactionSize", "connectionCharset", "detectingEnable", "detectingSQL",
	"detectingSql", "enableTsdb", "parallel", "parallelThreadSize", "isGTIDMode", "isGtidMode", "gtidMode", "offsetLength",
	"timestampFormat", "queryTimeOut", "connectTimeOut",
))

var walKeys = slices.Concat(config.Keys{
	{Name: "url", Example: `"jdbc:postgresql://host:5432/database"`, Help: "The database's URL. It is required."},
	{Name: "jdbcUrl", Help: "Another name for `url`."},
}, loginKeys, config.Keys{
	{Name: "tableList", Required: true, Example: `["public.name"]`, Help: "A list of tables, each as `schema.table`."},
	{Name: "slotName", Help: "The name of the replication slot and of its publication. Without it, one is derived from the job."},
	{Name: "allowCreateSlot", Example: "true", Help: "If it is true, a missing slot is made. It is true unless it is given, except for ChunJun."},
	{Name: "allowCreated", Dialect: config.ChunJun, Help: "Another name for `allowCreateSlot`."},
	{Name: "temporary", Help: "If it is true, there is a warning, as the slot is permanent in any case."},
	{Name: "lsn", Help: "Where to start in the log, as a number or as `16/B374D848`. With 0, it starts where the slot stands."},
}, sharedKeys, config.Ignored("databaseName", "statusInterval", "slotAvailable"))
