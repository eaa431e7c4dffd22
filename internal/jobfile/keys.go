package jobfile

import (
	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
)

// rootKeys are all the keys of a job file but those of its plugins.
var rootKeys = config.Keys{
	{Name: "job", Help: "The job.", Keys: config.Keys{
		{Name: "name", Help: "The job's name. The default is that of its file."},
		{Name: "jobName", Help: "Another name for `name`."},
		{Name: "content", Help: "A list of one entry, which says what to copy.", Keys: contentKeys},
		{Name: "setting", Help: "The job's limits and totals.", Keys: settingKeys},
		{Name: "preHandler", Help: "It is not supported."},
		{Name: "postHandler", Help: "It is not supported."},
	}},
	{Name: "core", Dialect: config.DataX, Help: "DataX's own settings.", Keys: config.Keys{
		{Name: "transport", Help: "It holds `channel`.", Keys: config.Keys{
			{Name: "channel", Help: "It holds `speed`.", Keys: config.Keys{
				{
					Name: "speed",
					Help: "The rates of one channel. A job's rate divided by one of them is the number of channels.",
					Keys: config.Keys{
						{Name: "byte", Help: "The most bytes that a channel copies in a second."},
						{Name: "record", Help: "The most rows that a channel copies in a second."},
					},
				},
			}},
		}},
	}},
	{Name: "common", Dialect: config.DataX, Help: "It holds `column`.", Keys: config.Keys{
		{Name: "column", Help: "How values are converted to and from text.", Keys: conversionKeys},
	}},
	{Name: "setting", Help: "It has no effect here, because it belongs in `job`."},
}

var pluginKeys = config.Keys{
	{Name: "name", Help: "The plugin, such as `mysqlreader` or `txtfilewriter`."},
	{Name: "parameter", Help: "The plugin's own keys."},
	{Name: "table", Ignored: true}, // it names a view for ChunJun's transformSql
}

var contentKeys = config.Keys{
	{Name: "reader", Required: true, Help: "Where the rows come from.", Keys: pluginKeys},
	{Name: "source", Dialect: config.ChunJun, Help: "Another name for `reader`.", Keys: pluginKeys},
	{Name: "writer", Required: true, Help: "Where the rows go.", Keys: pluginKeys},
	{Name: "sink", Dialect: config.ChunJun, Help: "Another name for `writer`.", Keys: pluginKeys},
	{Name: "transformer", Sign: signOfTransformers, Help: "A list of steps that each row takes.", Keys: config.Keys{
		{Name: "name", Help: "The transformer, such as `expr` or `dx_substr`."},
		{Name: "parameter", Help: "The transformer's own keys, each with one value.", Keys: config.Keys{
			{Name: "paras", Help: "The list of its arguments."},
		}},
		{Name: "transformSql", Dialect: config.ChunJun, Help: "It is not supported."},
	}},
	{Name: "nameMapping", Dialect: config.ChunJun, Help: "It is not supported."},
	{Name: "restoration", Help: "It is not supported."},
}

func signOfTransformers(value *loosejson.Node) config.Sign {
	if value.Kind == loosejson.List {
		return config.Sign{Dialect: config.DataX, Text: "a transformer list"}
	}
	return config.Sign{}
}

var settingKeys = config.Keys{
	{Name: "speed", Help: "How much the job does at once.", Keys: config.Keys{
		{Name: "channel", Default: "1", Help: "The number of splits that are copied at once, up to 256."},
		{Name: "readerChannel", Dialect: config.FlinkX, Help: "It takes the place of `channel` for the reader."},
		{
			Name:    "writerChannel",
			Dialect: config.FlinkX,
			Help:    "It takes the place of `channel` for the writer. The job runs on the lesser of the two.",
		},
		{Name: "byte", Dialect: config.DataX, Help: "The most bytes that the whole job copies in a second."},
		{Name: "bytes", Help: "Another name for `byte`."},
		{Name: "record", Dialect: config.DataX, Help: "The most rows that the whole job copies in a second."},
	}.With(config.Ignored("rebalance", "batchSize")...)},
	{
		Name: "errorLimit",
		Help: "How many rows may be dirty. Without it, DataX allows any number, and the others none.",
		Keys: config.Keys{
			{Name: "record", Help: "The greatest number of dirty rows."},
			{
				Name: "percentage",
				Help: "Their greatest share of the rows read: from 0 to 1 in DataX, and from 0 to 100 elsewhere.",
			},
		},
	},
	{Name: "dryRun", Help: "If it is true, the job is only checked."},
	{Name: "accumulators", Help: "A list of control totals.", Keys: config.Keys{
		{Name: "name", Required: true, Help: "The name under which the total is reported."},
		{
			Name:     "kind",
			Required: true,
			Help:     "One of `sum`, `min`, `max`, `avg`, `nulls`, `histogram`, `distinct` and `quantiles`.",
		},
		{Name: "column", Required: true, Help: "The name or index of a column that is written."},
	}},
	{Name: "dirty", Dialect: config.FlinkX, Help: "Where a copy of the dirty rows goes.", Keys: config.Keys{
		{Name: "path", Help: "A folder on this machine or on HDFS."},
	}.With(files.HDFSKeys...)},
	{Name: "log", Dialect: config.FlinkX, Help: "Where a copy of the log goes.", Keys: config.Keys{
		{Name: "isLogger", Help: "If it is true, the copy is made."},
		{Name: "path", Help: "A folder on this machine."},
	}.With(config.Ignored("level", "pattern")...)},
	{
		Name: "restore", Dialect: config.FlinkX, Help: "It has no effect, because every run can be resumed.",
		Keys: config.Ignored("isRestore", "isStream", "restoreColumnName", "restoreColumnIndex", "maxRowNumForCheckpoint"),
	},
}

var conversionKeys = config.Keys{
	{Name: "timeZone", Help: "The zone of times that have none, such as `Asia/Shanghai`. In DataX the default is `GMT+8`."},
	{Name: "dateFormat", Help: "The Java pattern of a date."},
	{Name: "timeFormat", Help: "The Java pattern of a time of day."},
	{Name: "datetimeFormat", Help: "The Java pattern of a date with a time."},
	{Name: "extraFormats", Help: "A list of more patterns in which text may spell a time."},
	{Name: "encoding", Help: "In DataX, the encoding by which binary data and text are converted into each other."},
}
