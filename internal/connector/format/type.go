package format

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
)

// A Type is how a file keeps rows.
type Type string

// The formats.
const (
	Delimited Type = ""
	JSONLines Type = "JSON Lines"
	Parquet   Type = "Parquet"
	ORC       Type = "ORC"
)

// Columnar reports whether a format packs its own blocks, and has its own types.
func (f Type) Columnar() bool { return f == Parquet || f == ORC }

// types has their names in jobs, which are also their extensions.
var types = map[string]Type{
	"": Delimited, "text": Delimited, "txt": Delimited, "csv": Delimited, "tsv": Delimited,
	"jsonl": JSONLines, "ndjson": JSONLines, "json": JSONLines, "parquet": Parquet, "parq": Parquet, "par": Parquet, "orc": ORC,
}

var unbuilt = map[string]string{
	"rc": "RCFile", "rcfile": "RCFile", "seq": "SequenceFile", "sequencefile": "SequenceFile", "avro": "Avro",
	"xlsx": "Excel", "xls": "Excel", "excel": "Excel", "ods": "OpenDocument", "lzo": "LZO", "xz": "xz",
}

// ParseType reads a format's name in lower case.
func ParseType(name string) (Type, error) {
	format, known := types[name]
	if !known {
		return format, fmt.Errorf("the file format %s is not supported; waybill has text, csv, jsonl, parquet and orc",
			cmp.Or(unbuilt[name], `"`+name+`"`))
	}
	return format, nil
}

var writable = map[Type][]codec.Compression{
	Delimited: {codec.Gzip, codec.Bzip2, codec.Zstd, codec.Snappy, codec.LZ4},
	JSONLines: {codec.Gzip, codec.Bzip2, codec.Zstd, codec.Snappy, codec.LZ4},
	Parquet:   {codec.Snappy, codec.Gzip, codec.Zstd, codec.LZ4, codec.Brotli},
	ORC:       {codec.Snappy, codec.Deflate, codec.Zstd, codec.LZ4},
}

// Writes returns the compression with which a format is written when one is asked for.
func (f Type) Writes(asked codec.Compression) (codec.Compression, error) {
	switch {
	case f == ORC && (asked == codec.Gzip || asked == codec.Bzip2): // FlinkX's names for what ORC does not have
		return codec.Deflate, nil
	case asked != codec.Uncompressed && !slices.Contains(writable[f], asked):
		return asked, fmt.Errorf("writing %s is not supported for %s; use one of %s", asked, cmp.Or(f, "text"), writable[f])
	}
	return asked, nil
}

// extensionOf leaves out that of the compression, and the dot.
func extensionOf(name string) string {
	return strings.ToLower(strings.TrimPrefix(path.Ext(codec.TrimExtension(name)), "."))
}

// TypeOf returns what a file's name says, if it says anything.
func TypeOf(name string) (_ Type, says bool) {
	format, says := types[extensionOf(name)]
	return format, says && extensionOf(name) != ""
}

// RefuseUnbuilt fails if a file's name is that of a format which waybill lacks.
func RefuseUnbuilt(name string) error {
	if unbuilt[extensionOf(name)] == "" {
		return nil
	}
	_, err := ParseType(extensionOf(name))
	return err
}
