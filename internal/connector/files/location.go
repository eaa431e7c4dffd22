package files

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A location is a path in a store, as `waybill copy` is given one.
type location struct {
	store store.Config
	path  string
}

func locate(text string, secrets *secret.Scrubber) (connector.Location, []string, error) {
	s, name, err := store.ParseURL(filepath.ToSlash(text), secrets)
	if err != nil {
		return nil, nil, err
	}
	return location{s, name}, nil, format.RefuseUnbuilt(name)
}

func (location) ObeysChoices()    {}
func (location) ObeysPartitions() {}

// isLocalFolder is for a path that lacks its last slash.
func (l location) isLocalFolder() bool {
	info, err := os.Stat(l.path)
	return l.store.Protocol == store.Disk && err == nil && info.IsDir() && path.Ext(l.path) == ""
}

func (l location) TableName() string {
	if strings.ContainsAny(l.path, "*?") {
		return ""
	}
	name := path.Base(codec.TrimExtension(l.path))
	name = codec.TrimExtension(strings.TrimSuffix(name, path.Ext(name)))
	return strings.NewReplacer(".", "_", " ", "_").Replace(name)
}

func (l location) Reader(c *connector.Copy) (connector.Reader, error) {
	if c.SkipLines < 0 {
		return nil, errors.New("--skip-lines must not be negative")
	}
	if c.Incremental != "" {
		return nil, errors.New("--incremental needs a database to copy from")
	}
	fileFormat, known, err := typeOf(c, l.path)
	if err != nil {
		return nil, err
	}
	text, err := textOf(c)
	r := &Reader{Store: l.store, Paths: []config.Phrase{{Text: l.path}}, TableChoice: c.Tables, ColumnChoice: c.Columns}
	r.ReadOptions = format.ReadOptions{
		FileFormat: fileFormat,
		Format:     text,
		SkipLines:  c.SkipLines,
		Header:     c.Header == nil || *c.Header,
		Survey: &format.Survey{
			FormatKnown:   known,
			HeaderKnown:   c.Header != nil,
			FooterRows:    c.FooterRows,
			TextColumns:   c.TextColumns,
			DateFormat:    c.DateFormat,
			DecimalComma:  c.DecimalComma,
			MostMalformed: c.ErrorLimit,
		},
	}
	return r, err
}

func (l location) Writer(given *connector.Copy, _ string, from connector.Reader) (connector.Writer, error) {
	c := *given
	folder, name := path.Split(l.path)
	if c.Tables.Given() || l.isLocalFolder() || c.PartitionBy != nil && path.Ext(name) == "" {
		folder, name = l.path, ""
	}
	if err := checkMode(&c, name == ""); err != nil {
		return nil, err
	}
	if reader, fromFiles := from.(*Reader); fromFiles { // then the flags describe those
		c.Delimiter, c.Encoding, c.NoQuotes = "", "", false
		if name == "" { // but only --format can say that of a folder
			reader.ForgetFormat()
		} else {
			c.Format = ""
		}
	}
	fileFormat, _, err := typeOf(&c, name)
	if err != nil {
		return nil, err
	}
	text, err := textOf(&c)
	if err != nil {
		return nil, err
	}
	if text.Delimiter == "" && strings.EqualFold(path.Ext(codec.TrimExtension(name)), ".tsv") {
		text.Delimiter = "\t"
	}
	text.Delimiter = cmp.Or(text.Delimiter, ",")
	text.Compression, err = compressionOf(&c, name, fileFormat)

	w := &Writer{Store: l.store, Name: name, Mode: Overwrite}
	w.SetFolder(folder, "")
	w.WriteOptions = format.WriteOptions{
		FileFormat:  fileFormat,
		Format:      text,
		LineEnd:     "\n",
		Plain:       c.NoQuotes,
		NamedHeader: c.Header == nil || *c.Header,
	}
	if name == "" {
		w.useFolder(&c)
	}
	return w, err
}

// ForgetFormat is for the reader of a copy whose --format describes its target.
func (r *Reader) ForgetFormat() { r.FileFormat, r.Survey.FormatKnown = format.TypeOf(r.Paths[0].Text) }

// checkMode fails unless a copy's mode suits a folder or a single file.
func checkMode(c *connector.Copy, toFolder bool) error {
	switch {
	case c.Mode == connector.Upsert, c.Mode == connector.Mirror:
		return fmt.Errorf("--mode %s needs a database to copy to; files are only added or replaced", c.Mode)
	case c.AddColumns:
		return errors.New("--add-columns needs a database to copy to")
	case !toFolder && (c.Mode == connector.Append || c.Incremental != ""):
		return errors.New("a single file is always replaced; to add files to a folder, end TO with a slash")
	case !toFolder && c.PartitionBy != nil:
		return errors.New("--partition-by needs a folder to copy to; end TO with a slash")
	case toFolder && c.Mode == connector.Replace && c.Where != "" && c.PartitionBy == nil:
		return errors.New("--mode replace with --where cannot tell which of the folder's rows to replace")
	}
	return nil
}

func compressionOf(c *connector.Copy, name string, fileFormat format.Type) (_ codec.Compression, err error) {
	asked := codec.Of(name)
	switch {
	case c.Compression != "":
		asked, err = codec.Parse(strings.ToLower(c.Compression))
		if err != nil {
			return asked, err
		}
	case fileFormat.Columnar():
		asked = cmp.Or(asked, codec.Snappy)
	}
	return fileFormat.Writes(asked)
}

func typeOf(c *connector.Copy, name string) (_ format.Type, known bool, _ error) {
	if c.Format == "" {
		named, known := format.TypeOf(name)
		return named, known, nil
	}
	given, err := format.ParseType(strings.ToLower(c.Format))
	return given, true, err
}

func textOf(c *connector.Copy) (text format.Text, err error) {
	text = format.Text{Quote: '"', Null: &c.Null}
	if c.NoQuotes {
		text.Quote = 0
	}
	if c.Delimiter != "" {
		text.Delimiter, err = format.ParseDelimiter(strings.Replace(c.Delimiter, "tab", "\t", 1))
		if err != nil {
			return text, err
		}
	}
	if strings.ContainsAny(c.Null, "\r\n\"") || strings.Contains(c.Null, cmp.Or(text.Delimiter, ",")) {
		return text, errors.New("--null cannot hold a line break, a quote or the delimiter")
	}
	text.Charset, err = record.LookUpCharset(c.Encoding)
	return text, err
}
