package hive

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A table is what Hive records of one.
type table struct {
	name string
	// kind is such as EXTERNAL_TABLE.
	kind string
	// keys are the columns that it is partitioned by.
	keys       []column
	parameters map[string]string
	storage
}

// A storage is where the files of a table or of one partition are, and how they are laid out.
type storage struct {
	location string
	columns  []column
	classes
	serdeParameters map[string]string
	// bucketed is also set if skewed values have folders of their own.
	bucketed bool
}

type column struct{ name, hiveType string }

// classes name the Java code that reads and writes some files.
type classes struct{ serde, input, output string }

var formatClasses = map[format.Type]classes{
	format.Delimited: {
		"org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
		"org.apache.hadoop.mapred.TextInputFormat",
		"org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
	},
	format.Parquet: {
		"org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
		"org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
		"org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
	},
	format.ORC: {
		"org.apache.hadoop.hive.ql.io.orc.OrcSerde",
		"org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
		"org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
	},
}

var formatNames = map[format.Type]string{format.Delimited: "TEXTFILE", format.Parquet: "PARQUET", format.ORC: "ORC"}

// A layout is all that decides how a file is read.
type layout struct {
	format                   format.Type
	delimiter, null, charset string
	header                   bool
}

// layoutOf returns that of the table's own storage, or of one of its partitions.
func (t *table) layoutOf(s *storage) (l layout, _ error) {
	known := false
	for fileFormat, classes := range formatClasses {
		if classes.serde == s.serde && classes.input == s.input {
			l.format, known = fileFormat, true
		}
	}
	if !known {
		return l, fmt.Errorf("its files are read by %s and %s; waybill has only Hive's own text, Parquet and ORC", s.input, s.serde)
	}
	if l.format != format.Delimited {
		return l, nil
	}
	setting := func(name, otherwise string) string {
		for _, parameters := range []map[string]string{t.parameters, s.serdeParameters} {
			if value, set := parameters[name]; set {
				return value
			}
		}
		return otherwise
	}
	for name, supported := range map[string]string{
		"escape.delim": "", "line.delim": "\n", "skip.footer.line.count": "0", "timestamp.formats": "",
		"serialization.last.column.takes.rest": "false",
	} {
		if value := setting(name, supported); value != supported {
			return l, fmt.Errorf("its text has the setting %s=%q, which is not supported", name, value)
		}
	}
	switch lines := setting("skip.header.line.count", "0"); lines {
	case "0", "1":
		l.header = lines == "1"
	default:
		return l, fmt.Errorf("its files start with %s lines that are skipped, and waybill supports only one", lines)
	}
	l.null, l.charset = setting("serialization.null.format", `\N`), setting("serialization.encoding", "UTF-8")
	l.delimiter = delimiterOf(setting("field.delim", setting("serialization.format", "")))
	if l.delimiter[0] >= 0x80 {
		return l, errors.New("its fields are separated by a byte that is not ASCII, which is not supported")
	}
	return l, nil
}

// delimiterOf reads a setting as Hive does: a byte's number, or else the first character.
func delimiterOf(setting string) string {
	if number, err := strconv.ParseInt(cmp.Or(setting, "1"), 10, 8); err == nil {
		return string([]byte{byte(number)})
	}
	return setting[:1]
}

// checkReadable fails unless the table's rows are simply those in its files.
func (t *table) checkReadable() error {
	provider := strings.ToLower(t.parameters["spark.sql.sources.provider"])
	switch kind := cmp.Or(t.parameters["table_type"], t.parameters["storage_handler"]); {
	case strings.HasSuffix(t.kind, "VIEW"):
		return errors.New("it is a view, which has no files of its own")
	case strings.EqualFold(t.parameters["transactional"], "true"):
		return errors.New("it is a transactional (ACID) table, whose files only Hive itself can read and change")
	case t.parameters["parquet.column.index.access"] == "true", t.parameters["orc.force.positional.evolution"] == "true":
		return errors.New("it takes its files' columns by their places, whatever their names, which is not supported")
	case kind != "":
		return fmt.Errorf("it is kept by %s, and not in plain files", kind)
	case provider != "" && provider != "hive" && provider != "parquet" && provider != "orc":
		return fmt.Errorf("it is a %s table of Spark's, which is not supported", provider)
	}
	_, err := t.layoutOf(&t.storage)
	return err
}

func (t *table) checkWritable() error {
	if t.bucketed || t.parameters["spark.sql.sources.schema.numBuckets"] != "" {
		return errors.New("it is bucketed, so Hive would look for each row in a file of its own choice; write to a table without buckets")
	}
	for _, key := range t.keys {
		if strings.HasPrefix(key.hiveType, "char") {
			return fmt.Errorf("it is partitioned by %s, a %s, whose values the parts of Hive pad in different ways; make it a string", key.name, key.hiveType)
		}
	}
	l, _ := t.layoutOf(&t.storage) // checkReadable has passed it
	for _, c := range t.columns {
		if !c.fits(l.format) || c.recordType().Has(record.Nested) {
			return fmt.Errorf("its column %s is of the type %s, which waybill does not write in %s", c.name, c.hiveType, formatNames[l.format])
		}
	}
	return nil
}

// recordType returns nil if waybill has none for the column.
func (c column) recordType() *record.Type {
	t, err := files.HiveType(c.hiveType)
	if err != nil && strings.Contains(c.hiveType, "<") {
		return new(columnar.JSONType)
	} else if err != nil {
		return nil
	}
	// Hive reads a year outside these as NULL, or as another.
	first, end := record.Days(1, time.January, 1), record.Days(10_000, time.January, 1)
	switch values := columnar.ValueType(t); {
	case values.Kind == record.Date:
		values.Min, values.Max = first, end-1
	case values.Kind == record.DateTime:
		values.Min, values.Max = first*record.MicrosPerDay, end*record.MicrosPerDay-1
	case values.Kind == record.Decimal && values.Precision == 0:
		values.Precision = 10
	}
	return t
}

// fits reports whether waybill reads the column in a format as Hive does.
func (c column) fits(fileFormat format.Type) bool {
	t := c.recordType()
	return t != nil && (fileFormat != format.Delimited || t.Kind != record.Bytes && t.Kind != record.Array && t.Kind != record.JSON)
}

// hiveTypeOf returns the type that a source's column gets in a new table.
func hiveTypeOf(source record.Type, fileFormat format.Type) string {
	t := new(columnar.Format).TypeFor(source, nil)
	name := map[record.Kind]string{
		record.Bool: "boolean", record.Float32: "float", record.Float: "double", record.Bytes: "binary", record.Date: "date",
	}[t.Kind]
	if t.Kind == record.Array {
		name = "array<" + hiveTypeOf(*t.Elem, fileFormat) + ">"
	}
	if c := (column{hiveType: cmp.Or(name, t.Name)}); c.fits(fileFormat) {
		return c.hiveType
	}
	return "string"
}

// isName reports whether every part of Hive takes a name.
func isName(name string) bool {
	const mostCharacters = 128 // which in the pattern would take milliseconds to compile, at every start
	return utf8.RuneCountInString(name) <= mostCharacters && plainName.MatchString(name)
}

var plainName = regexp.MustCompile(`^[\pL\d_]+$`)

// parseLocation reads the URL of a folder, as Hadoop spells it.
func parseLocation(location string, login *store.Config) (s store.Config, folder string, err error) {
	if local, is := strings.CutPrefix(location, "file:"); is {
		return s, "/" + strings.Trim(local, "/"), nil
	}
	s, folder, err = store.ParseURL(location, new(secret.Scrubber))
	if err == nil && s.Protocol != store.HDFS && s.Protocol != store.S3 {
		err = errors.New("waybill reaches only hdfs://, s3a:// and file:/")
	}
	if err != nil {
		return s, "", fmt.Errorf("the location %s: %w", location, err)
	}
	return s.WithLogin(login), "/" + strings.Trim(folder, "/"), nil
}
