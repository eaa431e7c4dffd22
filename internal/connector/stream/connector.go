package stream

import (
	"slices"

	"github.com/waybill-sync/waybill/internal/base/loosejson"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
)

// Connector has streamreader and streamwriter.
var Connector = connector.Connector{Plugins: []connector.Plugin{{
	Names:       []string{"stream"},
	ReaderKeys:  readerKeys,
	WriterKeys:  writerKeys,
	ParseReader: parseReader,
	ParseWriter: parseWriter,
}}}

var readerKeys = config.Keys{
	{Name: "sliceRecordCount", Example: "10", Sign: signOfCounts, Help: "The number of rows that each channel makes, " +
		"or a list with a number for each. DataX requires it. Elsewhere a channel without a number never ends."},
	{Name: "column", Required: true, Example: `[{"type": "long", "random": "1,100"}]`, Help: "The columns.", Keys: config.Keys{
		{Name: "name", Help: "The column's name."},
		{Name: "type", Help: "One of `string`, `long`, `double`, `boolean`, `date` and `bytes`, or `id` to count from 1."},
		{Name: "value", Help: "The value that every row has. Without it, values are random."},
		{Name: "random", Help: "The bounds of the values, or of their lengths, as in `0,10`."},
		{Name: "dateFormat", Help: "The Java pattern in which `value` or `random` spells a date."},
		{Name: "format", Help: "Another name for `dateFormat`."},
		{Name: "incr", Help: "It is not supported. Use the type `id`."},
		{Name: "rule", Help: "It is not supported."},
	}},
	{Name: "permitsPerSecond", Dialect: config.ChunJun, Help: "The most rows that each channel makes in a second."},
}

var writerKeys = slices.Concat(config.Keys{
	{Name: "print", Example: "true", Help: "If it is false, rows are only counted. The default is true, except in FlinkX."},
	{Name: "path", Help: "A folder to write to instead of printing. It needs `fileName`."},
	{Name: "fileName", Help: "The name of the file in `path`, which each run replaces."},
}, files.TextKeys, config.Ignored("column", "recordNumBeforeSleep", "sleepTime"))

func signOfCounts(counts *loosejson.Node) config.Sign {
	if counts.Kind == loosejson.List {
		return config.Sign{Dialect: config.FlinkX, Text: "a sliceRecordCount list"}
	}
	return config.Sign{Dialect: config.DataX, Text: "a single sliceRecordCount"}
}
