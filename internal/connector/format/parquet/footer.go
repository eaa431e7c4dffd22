package parquet

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// These are the parts of the format's structs that waybill uses. parquet-go's own cannot
// leave out statistics or a count of NULLs, and refuse a key that has no value.

type footer struct {
	Version    int32                    `thrift:"1,required"`
	Schema     []meta.SchemaElement     `thrift:"2,required"`
	NumRows    int64                    `thrift:"3,required"`
	RowGroups  []rowGroup               `thrift:"4,required"`
	Metadata   []keyValue               `thrift:"5,optional"`
	CreatedBy  string                   `thrift:"6,optional"`
	Orders     []meta.ColumnOrder       `thrift:"7,optional"`
	Encryption meta.EncryptionAlgorithm `thrift:"8,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

func (f *footer) valueOf(key string) string {
	for _, pair := range f.Metadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

type rowGroup struct {
	Columns    []columnChunk `thrift:"1,required"`
	Size       int64         `thrift:"2,required"`
	NumRows    int64         `thrift:"3,required"`
	Offset     int64         `thrift:"5,optional"`
	PackedSize int64         `thrift:"6,optional"`
}

type columnChunk struct {
	FilePath string        `thrift:"1,optional"`
	Offset   int64         `thrift:"2,required"`
	Metadata chunkMetadata `thrift:"3,optional"`
}

type chunkMetadata struct {
	Type             meta.Type               `thrift:"1,required"`
	Encodings        []meta.Encoding         `thrift:"2,required"`
	Path             []string                `thrift:"3,required"`
	Codec            meta.CompressionCodec   `thrift:"4,required"`
	NumValues        int64                   `thrift:"5,required"`
	Size             int64                   `thrift:"6,required"`
	PackedSize       int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       thrift.Null[statistics] `thrift:"12,optional"`
}

func (c *chunkMetadata) start() int64 {
	// Some writers give 0 for the offset of pages that a chunk does not have.
	if c.DictionaryOffset > 0 && (c.DictionaryOffset < c.DataOffset || c.DataOffset == 0) {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

type statistics struct {
	// LegacyMost and LegacyLeast are all that Presto, and Hive before version 4, look at.
	LegacyMost  thrift.Null[string] `thrift:"1,optional"`
	LegacyLeast thrift.Null[string] `thrift:"2,optional"`
	Nulls       thrift.Null[int64]  `thrift:"3,optional"`
	Most        thrift.Null[string] `thrift:"5,optional"`
	Least       thrift.Null[string] `thrift:"6,optional"`
}

// A pageHeader is one that is written.
type pageHeader struct {
	Type       meta.PageType                     `thrift:"1,required"`
	Size       int32                             `thrift:"2,required"`
	PackedSize int32                             `thrift:"3,required"`
	CRC        int32                             `thrift:"4,optional"`
	Data       thrift.Null[dataPageHeader]       `thrift:"5,optional"`
	Dictionary thrift.Null[dictionaryPageHeader] `thrift:"7,optional"`
}

type dataPageHeader struct {
	NumValues   int32         `thrift:"1,required"`
	Encoding    meta.Encoding `thrift:"2,required"`
	Definitions meta.Encoding `thrift:"3,required"`
	Repetitions meta.Encoding `thrift:"4,required"`
}

type dictionaryPageHeader struct {
	NumValues int32         `thrift:"1,required"`
	Encoding  meta.Encoding `thrift:"2,required"`
}
