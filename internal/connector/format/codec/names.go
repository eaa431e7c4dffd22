package codec

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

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

// Parse reads the name of a compression, in lower case.
func Parse(name string) (Compression, error) {
	compression, known := compressions[name]
	switch {
	case strings.HasPrefix(name, "lzo"):
		return compression, errors.New("LZO is not supported; use gzip, snappy or zstd")
	case !known:
		return compression, fmt.Errorf("the compression %q is not supported", name)
	}
	return compression, nil
}

// Of returns what a file's last extension says.
func Of(name string) Compression {
	for compression, extension := range extensions {
		if strings.EqualFold(path.Ext(name), extension) {
			return compression
		}
	}
	return Uncompressed
}

// TrimExtension returns the name that a file has once it is unpacked.
func TrimExtension(name string) string { return name[:len(name)-len(extensions[Of(name)])] }

// FindsSymbols reports whether it also gains from bytes that are common, and not only from passages that repeat.
func (c Compression) FindsSymbols() bool { return c != Uncompressed && c != Snappy && c != LZ4 }

// Extension ends the name of a file that is packed in this way.
func (c Compression) Extension() string { return extensions[c] }
