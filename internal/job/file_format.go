package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// A FileFormat is how a file keeps rows.
type FileFormat string

// The formats.
const (
	Delimited FileFormat = ""
	JSONLines FileFormat = "JSON Lines"
	Parquet   FileFormat = "Parquet"
	ORC       FileFormat = "ORC"
)

// Columnar reports whether a format packs its own blocks, and has its own types.
func (f FileFormat) Columnar() bool { return f == Parquet || f == ORC }

// fileFormats has their names in jobs, which are also their extensions.
var fileFormats = map[string]FileFormat{
	"": Delimited, "text": Delimited, "txt": Delimited, "csv": Delimited, "tsv": Delimited,
	"jsonl": JSONLines, "ndjson": JSONLines, "json": JSONLines, "parquet": Parquet, "parq": Parquet, "par": Parquet, "orc": ORC,
}

var unbuiltFormats = map[string]string{
	"rc": "RCFile", "rcfile": "RCFile", "seq": "SequenceFile", "sequencefile": "SequenceFile", "avro": "Avro",
	"xlsx": "Excel", "xls": "Excel", "excel": "Excel", "ods": "OpenDocument", "lzo": "LZO", "xz": "xz",
}

// ParseFileFormat reads a format's name in lower case.
func ParseFileFormat(name string) (FileFormat, error) {
	format, known := fileFormats[name]
	if !known {
		return format, fmt.Errorf("the file format %s is not supported; waybill has text, csv, jsonl, parquet and orc",
			cmp.Or(unbuiltFormats[name], `"`+name+`"`))
	}
	return format, nil
}

// A Compression is how a file, or each block of one, is packed.
type Compression string

// The compressions. A reader tells most by a file's first bytes.
const (
	Uncompressed Compression = ""
	Gzip         Compression = "gzip"
	Bzip2        Compression = "bzip2"
	Zip          Compression = "zip"
	Zstd         Compression = "zstd"
	Snappy       Compression = "snappy"
	Deflate      Compression = "deflate"
	LZ4          Compression = "lz4"
	Brotli       Compression = "brotli"
)

var compressions = map[string]Compression{
	"":               Uncompressed,
	"none":           Uncompressed,
	"uncompressed":   Uncompressed,
	"gzip":           Gzip,
	"gz":             Gzip,
	"bzip2":          Bzip2,
	"bzip":           Bzip2,
	"bz2":            Bzip2,
	"zip":            Zip,
	"zstd":           Zstd,
	"zst":            Zstd,
	"snappy":         Snappy,
	"hadoop-snappy":  Snappy,
	"framing-snappy": Snappy,
	"zlib":           Deflate,
	"deflate":        Deflate,
	"lz4":            LZ4,
	"brotli":         Brotli,
}

// extensions end the names of packed files.
var extensions = map[Compression]string{
	Gzip:    ".gz",
	Bzip2:   ".bz2",
	Zip:     ".zip",
	Zstd:    ".zst",
	Snappy:  ".snappy",
	Deflate: ".deflate",
	LZ4:     ".lz4",
	Brotli:  ".br",
}

var writable = map[FileFormat][]Compression{
	Delimited: {Gzip, Bzip2, Zstd},
	JSONLines: {Gzip, Bzip2, Zstd},
	Parquet:   {Snappy, Gzip, Zstd, LZ4, Brotli},
	ORC:       {Snappy, Deflate, Zstd, LZ4},
}

func parseCompression(name string) (Compression, error) {
	compression, known := compressions[name]
	switch {
	case strings.HasPrefix(name, "lzo"):
		return compression, errors.New("LZO is not supported; use gzip, snappy or zstd")
	case !known:
		return compression, fmt.Errorf("the compression %q is not supported", name)
	}
	return compression, nil
}

// writes returns the compression with which a format is written when one is asked for.
func (f FileFormat) writes(asked Compression) (Compression, error) {
	switch {
	case f == ORC && (asked == Gzip || asked == Bzip2): // FlinkX's names for what ORC does not have
		return Deflate, nil
	case asked != Uncompressed && !slices.Contains(writable[f], asked):
		return asked, fmt.Errorf("writing %s is not supported for %s; use one of %s", asked, cmp.Or(f, "text"), writable[f])
	}
	return asked, nil
}

// CompressionOf returns what a file's last extension says.
func CompressionOf(name string) Compression {
	for compression, extension := range extensions {
		if strings.EqualFold(path.Ext(name), extension) {
			return compression
		}
	}
	return Uncompressed
}

func unpackedName(name string) string { return name[:len(name)-len(extensions[CompressionOf(name)])] }

// extensionOf leaves out that of the compression, and the dot.
func extensionOf(name string) string {
	return strings.ToLower(strings.TrimPrefix(path.Ext(unpackedName(name)), "."))
}

// FormatOf returns what a file's name says, if it says anything.
func FormatOf(name string) (_ FileFormat, says bool) {
	format, says := fileFormats[extensionOf(name)]
	return format, says && extensionOf(name) != ""
}

// fileFormat reads the key under any of its names.
func fileFormat(n node) (_ FileFormat, name string) {
	key := n.get("fileFormat", "fileType")
	format, err := ParseFileFormat(key.word())
	if err != nil {
		key.fail("%v", err)
	}
	return format, key.word()
}
