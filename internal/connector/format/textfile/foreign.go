package textfile

import (
	"archive/tar"
	"bytes"
	"fmt"
	"regexp"
)

// startBytes is enough of a file to tell what it is: the first block of a tar archive.
const startBytes = 512

var foreignFormats = map[string]string{
	"\xd0\xcf\x11\xe0":    "an Excel workbook",
	"PAR1\x15":            "Parquet",
	"\xfd7zXZ":            "xz data",
	"SQLite format 3\x00": "a SQLite database",
	"\x89LZO":             "LZO data",
	"SEQ\x06":             "a SequenceFile or an RCFile",
	"RCF\x01":             "an RCFile",
	"Obj\x01":             "Avro",
	"\x04\x22\x4d\x18":    "an LZ4 frame",
	"LZIP\x01":            "lzip data",
	"\x1f\x9d\x90":        "data packed by compress",
	"%PDF-1.":             "a PDF document",
}

func foreignFormat(magic []byte) string {
	for prefix, name := range foreignFormats {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return name
		}
	}
	if bytes.HasPrefix(magic, []byte("ORC")) && bytes.IndexByte(magic, 0) > 0 {
		return "ORC"
	}
	return ""
}

// archives are met only where they cannot be unpacked: a zip or gzip file is here if it is inside another.
var archives = map[string]string{
	"7z\xbc\xaf\x27\x1c":   "a 7z archive",
	"Rar!\x1a\x07":         "a RAR archive",
	"MSCF\x00\x00\x00\x00": "a cabinet archive",
	"!<arch>\n":            "an ar archive",
	"PK\x05\x06":           "an empty zip archive",
	"PK\x07\x08":           "a part of a split zip archive",
	"PK\x03\x04":           "a zip archive inside another",
	"\x1f\x8b\x08":         "a gzip archive inside another",
}

var (
	tarMagic   = regexp.MustCompile(`^ustar(  )?\x00`)
	cpioHeader = regexp.MustCompile(`^(07070[12][0-9A-Fa-f]{104}|070707[0-7]{70})[^\x00\r\n]+\x00`)
)

func archiveOf(start []byte) string {
	for prefix, name := range archives {
		if bytes.HasPrefix(start, []byte(prefix)) {
			return name
		}
	}
	switch {
	case isTar(start):
		return "a tar archive"
	case cpioHeader.Match(start):
		return "a cpio archive"
	}
	return ""
}

func isTar(start []byte) bool {
	const magicOffset = 257
	if len(start) < startBytes {
		return false
	}
	// The oldest archives have no magic, and the newest have a first header of several blocks.
	_, err := tar.NewReader(bytes.NewReader(start)).Next()
	return err == nil || tarMagic.Match(start[magicOffset:])
}

// refuseForeign fails if content that has been unpacked starts like something other than text.
func refuseForeign(start []byte) error {
	if name := archiveOf(start); name != "" {
		return fmt.Errorf("the file is %s, which waybill does not read; unpack it, and give the files in it", name)
	}
	if name := foreignFormat(start[:min(len(start), magicBytes)]); name != "" {
		return fmt.Errorf("the file is %s, not delimited text", name)
	}
	return nil
}
