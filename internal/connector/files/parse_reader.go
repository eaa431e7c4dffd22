package files

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func txtFileReader(n config.Node, settings connector.Settings) connector.Reader {
	return fileReader(n, settings, n.Get("path").Phrases(), ",")
}

func ftpReader(n config.Node, settings connector.Settings) connector.Reader {
	r := fileReader(n, settings, n.Get("path").Phrases(), ",")
	r.Store = ftpStore(n)
	if n.Dialect() != config.DataX {
		r.Paths = splitAtCommas(r.Paths)
	}
	return r
}

func splitAtCommas(lists []config.Phrase) (paths []config.Phrase) {
	for _, list := range lists {
		for path := range strings.SplitSeq(list.Text, ",") {
			path = strings.TrimSpace(path)
			if path != "" {
				paths = append(paths, config.Phrase{Text: path, Place: list.Place})
			}
		}
	}
	return paths
}

func hdfsReader(n config.Node, settings connector.Settings) connector.Reader {
	paths, delimiter := n.Get("path").Phrases(), ","
	if n.Dialect() != config.DataX {
		paths, delimiter = splitAtCommas(paths), hiveDelimiter
	}
	r := fileReader(n, settings, paths, delimiter)
	r.Store, r.NameFilter = hdfsStore(n, r.Paths), filter(n.Get("filterRegex"), "^(?:", ")$")
	if _, name := fileFormat(n); n.Dialect() != config.DataX && name != "csv" {
		r.Hive, r.Format.Quote, r.Format.Null = true, 0, cmp.Or(r.Format.Null, new(hiveNull))
	}
	if schema := n.Get("parquetSchema"); schema.Set() && r.FileFormat == format.Parquet && r.Columns == nil {
		r.Schema = parquetFields(schema)
	}
	for _, item := range n.Get("hivePartitionColumn").Items() {
		name := item.Get("value").Filled()
		r.Appended = append(r.Appended, format.Column{Name: name, Index: -1, Kind: config.Kind(item.Get("type")), Partition: true})
	}
	return r
}

func filter(n config.Node, before, after string) *regexp.Regexp {
	if !n.Set() {
		return nil
	}
	pattern, err := regexp.Compile(before + n.Filled() + after)
	if err != nil {
		n.Fail("%v", err)
	}
	return pattern
}

func s3Reader(n config.Node, settings connector.Settings) connector.Reader {
	r := fileReader(n, settings, n.Get("objects", "object").Required().Phrases(), ",")
	r.Store, r.PathFilter = s3Store(n), filter(n.Get("objectsRegex"), "", "")
	for i := range r.Paths {
		if prefix, isPrefix := strings.CutSuffix(r.Paths[i].Text, ".*"); isPrefix {
			r.Paths[i].Text = prefix + "*"
		}
	}
	if !n.Get("useTextQualifier").Bool() {
		r.Format.Quote = 0
	}
	return r
}

// fileReader reads the keys of txtfilereader, which the other file readers have too.
func fileReader(n config.Node, settings connector.Settings, paths []config.Phrase, delimiter string) *Reader {
	csv := n.Get("csvReaderConfig")
	r := &Reader{Paths: paths}
	r.ReadOptions = format.ReadOptions{
		Format:         ParseText(n, delimiter),
		SkipLines:      n.Get("skipLines").Within(0, 1<<30),
		Header:         n.Get("skipHeader", "isFirstLineHeader").Bool(),
		TrimSpace:      csv.Get("trimWhitespace").Bool(),
		KeepBlankLines: !csv.Get("skipEmptyRecords").Bool(),
		Casts:          settings.Casts,
	}
	r.FileFormat, _ = fileFormat(n)
	readQuoting(&r.Format, csv)
	lineEnd(csv.Get("recordDelimiter"))
	lineEnd(n.Get("lineDelimiter"))
	csv.Allow("comment")
	if csv.Get("useComments").Bool() {
		r.Comment = '#'
		if csv.Get("comment").Set() {
			r.Comment = character(csv.Get("comment"))
		}
	}
	if items := n.Get("column").Items(); !config.AllColumns(items) {
		for i, item := range items {
			r.Columns = append(r.Columns, fileColumn(item, i, r))
		}
	}
	return r
}

func fileColumn(n config.Node, position int, r *Reader) format.Column {
	if n.IsScalar() && r.FileFormat != format.Delimited && n.Text() != "*" {
		return format.Column{Name: n.Filled(), Index: -1}
	} else if !n.IsObject() {
		n.Fail(`expected {"index": 0, "type": "string"}, or "*" alone`)
		return format.Column{}
	}
	index, value := n.Get("index"), n.Get("value")
	column := format.Column{
		Name:      n.Get("name").Text(),
		Index:     index.WithinOr(0, format.MaxColumns-1, -1),
		Kind:      config.Kind(n.Get("type")),
		Format:    n.Get("format").TimeFormat(),
		Partition: n.Get("isPart").Bool(),
	}
	switch {
	case column.Partition && column.Name != "":
	case index.Set() && value.Set():
		n.Fail("has both index and value; keep one")
	case !index.Set() && value.Present() && n.Dialect() == config.DataX && r.Format.Null != nil && value.Text() == *r.Format.Null:
		// The job's key has the value as it is spelled, if that is one of the column's type.
		spelled, _, _ := record.NewParser(column.Kind, column.Format, r.Casts).Parse([]byte(value.Text()))
		column.Constant = &spelled
		column.Null = true
	case !index.Set() && value.Present():
		column.Constant = new(config.Constant(value, column.Kind, column.Format, r.Casts))
	case column.Name == "" && (r.FileFormat == format.JSONLines || column.Partition):
		n.Fail("needs a name")
	case index.Set():
		column.Name = cmp.Or(column.Name, format.IndexName(column.Index))
	case column.Name == "" || r.FileFormat == format.Delimited && n.Dialect() == config.DataX:
		n.Fail("needs an index or a value")
	case r.FileFormat == format.Delimited:
		column.Index = position
		if slices.ContainsFunc(r.Columns, func(c format.Column) bool { return !c.InFile() }) {
			n.Warn("has no index, so it is field %d: as in FlinkX, the columns before it count even if they are not in the file",
				position)
		}
	}
	if column.InFile() && r.FileFormat != format.Delimited && !n.Get("type").Set() {
		column.Kind = record.Null
	}
	return column
}
