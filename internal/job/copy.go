package job

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/secret"
)

// A Copy is a job given on the command line.
type Copy struct {
	// From and To are URLs or paths.
	From, To       string
	Table, ToTable string
	Where          string
	Channels       int
	ErrorLimit     int64

	// The rest describe a delimited file: the source, if both ends are files.
	// Header is nil if the user did not say.
	Delimiter, Encoding, Null string
	Header                    *bool
	SkipLines, FooterRows     int
	NoQuotes                  bool
	TextColumns               []string
}

// Job checks the copy, and tells secrets of the passwords in it. Its error is an [*Error].
func (c *Copy) Job(secrets *secret.Scrubber) (*Job, error) {
	job := &Job{Channels: c.Channels, ErrorLimit: ErrorLimit{Rows: c.ErrorLimit, Setting: "raise it with --error-limit"}}
	if c.Channels < 1 || c.Channels > MaxChannels {
		return nil, Place{}.Errorf("--channels must be between 1 and %d", MaxChannels)
	}
	from, err := job.endpoint(c.From, secrets)
	if err != nil {
		return nil, Place{Path: "FROM"}.Errorf("%w", err)
	}
	to, err := job.endpoint(c.To, secrets)
	if err != nil {
		return nil, Place{Path: "TO"}.Errorf("%w", err)
	}
	if job.Name = cmp.Or(c.Table, c.ToTable); job.Name == "" && from == nil && !strings.ContainsAny(c.From, "*?") {
		job.Name = stem(c.From)
	}
	if job.Reader, err = c.reader(from); err == nil {
		target := *c
		if from == nil {
			target.Delimiter, target.Encoding, target.NoQuotes = "", "", false
		}
		job.Writer, err = target.writer(to, cmp.Or(c.ToTable, job.Name))
	}
	if err == nil && from != nil && to != nil && from.Same(*to) && cmp.Or(c.ToTable, c.Table) == c.Table {
		err = errors.New("that would add a table to itself; name the new one with --to-table")
	}
	if err != nil {
		return nil, Place{}.Errorf("%w", err)
	}
	return job, nil
}

var (
	// A mistyped URL must not be taken for a path, which messages quote.
	hasLogin    = regexp.MustCompile(`^[^/\\]{2,}:.*@`)
	endpointURL = regexp.MustCompile(`^(?i:jdbc:|sqlite3?:|[a-z][a-z0-9+]+://)`)
	unbuiltFile = []string{".parquet", ".orc", ".json", ".jsonl", ".ndjson", ".avro", ".xlsx", ".xls", ".ods", ".zst", ".xz"}
)

// endpoint returns nil for a delimited file.
func (j *Job) endpoint(location string, secrets *secret.Scrubber) (*Server, error) {
	switch extension := extensionOf(location); {
	case endpointURL.MatchString(location):
		server, warnings, err := ParseServer(location, nil, secrets)
		j.Warnings = append(j.Warnings, warnings...)
		return &server, err
	case location == "" || location == "-", hasLogin.MatchString(location):
		return nil, errors.New("give a URL such as postgres://user@host/database, or the path of a file")
	case slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, extension), isSQLiteFile(location):
		return &Server{Engine: SQLite, Database: filepath.Clean(location)}, nil
	case slices.Contains(unbuiltFile, extension):
		return nil, errors.New(extension + " files are not supported; waybill has CSV and other delimited text")
	}
	return nil, nil
}

func isSQLiteFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const magic = "SQLite format 3\x00"
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic
}

var packedExtensions = map[string]Compression{".gz": Gzip, ".bz2": Bzip2, ".zip": Zip}

func unpackedName(path string) string {
	if extension := filepath.Ext(path); packedExtensions[strings.ToLower(extension)] != "" {
		return strings.TrimSuffix(path, extension)
	}
	return path
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(unpackedName(path))) }

// stem makes a table's name of a file's.
func stem(path string) string {
	name := filepath.Base(unpackedName(path))
	return strings.NewReplacer(".", "_", " ", "_").Replace(strings.TrimSuffix(name, filepath.Ext(name)))
}

func (c *Copy) textFormat() (format TextFormat, err error) {
	format = TextFormat{Quote: '"', Null: &c.Null}
	if c.NoQuotes {
		format.Quote = 0
	}
	if c.Delimiter != "" {
		if format.Delimiter, err = ParseDelimiter(strings.Replace(c.Delimiter, "tab", "\t", 1)); err != nil {
			return format, err
		}
	}
	if strings.ContainsAny(c.Null, "\r\n\"") || strings.Contains(c.Null, cmp.Or(format.Delimiter, ",")) {
		return format, errors.New("--null cannot hold a line break, a quote or the delimiter")
	}
	format.Charset, err = LookUpCharset(c.Encoding)
	return format, err
}

func (c *Copy) reader(server *Server) (Reader, error) {
	switch {
	case server != nil && c.Table == "":
		return nil, errors.New("name the table to copy with --table")
	case server != nil:
		return &DatabaseReader{
			Connections: []Connection{{Servers: []Server{*server}, Tables: []Phrase{{Text: c.Table}}}},
			Where:       Phrase{TrimSQL(c.Where), Place{Path: "--where"}}, SplitFactor: DefaultSplitFactor, ExactNames: true,
		}, nil
	case c.Where != "":
		return nil, errors.New("--where needs a database to copy from")
	case c.SkipLines < 0:
		return nil, errors.New("--skip-lines must not be negative")
	}
	format, err := c.textFormat()
	return &FileReader{
		Paths: []Phrase{{Text: c.From}}, Format: format, SkipLines: c.SkipLines, Header: c.Header == nil || *c.Header,
		Survey: &Survey{HeaderKnown: c.Header != nil, FooterRows: c.FooterRows, TextColumns: c.TextColumns, ErrorLimit: ErrorLimit{Rows: c.ErrorLimit}},
	}, err
}

func (c *Copy) writer(server *Server, table string) (Writer, error) {
	switch {
	case server != nil && table == "":
		return nil, errors.New("name the table to write with --table")
	case server != nil:
		return &DatabaseWriter{
			Connections: []Connection{{Servers: []Server{*server}, Tables: []Phrase{{Text: table}}}},
			Mode:        Insert, ExactNames: true, Adapt: true, Unnamed: c.Header != nil && !*c.Header,
		}, nil
	}
	format, err := c.textFormat()
	if format.Delimiter == "" && extensionOf(c.To) == ".tsv" {
		format.Delimiter = "\t"
	}
	format.Delimiter = cmp.Or(format.Delimiter, ",")
	folder, name := filepath.Split(c.To)
	switch format.Compression = packedExtensions[strings.ToLower(filepath.Ext(name))]; {
	case format.Compression == Zip:
		err = errors.New("writing zip is not supported; use .gz or .bz2")
	case name == "":
		err = errors.New("TO is a folder; give the name of a file")
	}
	return &FileWriter{
		Folder: filepath.Clean(folder), Name: name, Mode: Overwrite, Format: format, LineEnd: "\n", Plain: c.NoQuotes,
		NamedHeader: c.Header == nil || *c.Header,
	}, err
}
