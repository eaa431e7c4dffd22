package files

import (
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/data/record"
)

const hiveDelimiter, hiveNull = "\x01", `\N`

// ParseText reads [TextKeys].
func ParseText(n config.Node, delimiter string) format.Text {
	text := format.Text{Delimiter: delimiter, Quote: '"'}
	var err error
	if key := n.Get("fieldDelimiter"); key.Set() {
		text.Delimiter, err = format.ParseDelimiter(key.Filled())
		if err != nil {
			key.Fail("%v", err)
		}
	}
	charset := n.Get("encoding")
	text.Charset, err = record.LookUpCharset(charset.Phrase().Text)
	if err != nil {
		charset.Fail("%v", err)
	}
	if null := n.Get("nullFormat"); null.Present() {
		text.Null = new(null.Text())
		if strings.ContainsAny(*text.Null, "\r\n") ||
			text.Delimiter != "" && strings.Contains(*text.Null, text.Delimiter) {
			null.Fail("cannot hold a line break or the field delimiter")
		}
	}
	compress := n.Get("compress", "compressType")
	text.Compression, err = codec.Parse(compress.Word())
	if err != nil {
		compress.Fail("%v", err)
	}
	return text
}

// readQuoting applies the keys that csvReaderConfig and csvWriterConfig share.
func readQuoting(f *format.Text, csv config.Node) {
	if quote := csv.Get("textQualifier"); quote.Set() {
		f.Quote = character(quote)
	}
	if !csv.Get("useTextQualifier").Bool() {
		f.Quote = 0
	}
	const backslashMode = 2
	f.Backslash = csv.Get("escapeMode").Within(1, backslashMode) == backslashMode
	if delimiter := csv.Get("delimiter"); delimiter.Set() {
		f.Delimiter = string(character(delimiter))
	}
	if f.Quote != 0 && strings.IndexByte(f.Delimiter, f.Quote) >= 0 {
		csv.Fail("the quote cannot be part of the field delimiter")
	}
}

func character(n config.Node) byte {
	text := n.Text()
	if len(text) != 1 || text == "\r" || text == "\n" {
		n.Fail("expected one ASCII character")
		return '"'
	}
	return text[0]
}

// lineEnd returns the line end that the key names, or a line feed.
func lineEnd(n config.Node) string {
	switch end := strings.NewReplacer(`\r`, "\r", `\n`, "\n").Replace(n.Text()); end {
	case "":
	case "\n", "\r\n", "\r":
		return end
	default:
		n.Fail(`a line end other than \n, \r\n or \r is not supported`)
	}
	return "\n"
}

// fileFormat reads the key under any of its names.
func fileFormat(n config.Node) (_ format.Type, name string) {
	key := n.Get("fileFormat", "fileType")
	parsed, err := format.ParseType(key.Word())
	if err != nil {
		key.Fail("%v", err)
	}
	return parsed, key.Word()
}
