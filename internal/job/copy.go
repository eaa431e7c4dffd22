package job

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A Copy is a job given on the command line.
type Copy struct {
	// From and To are URLs or paths.
	From, To       string
	Table, ToTable string
	Where          string
	Channels       int
	ErrorLimit     int64

	// Format names that of a file, and Compression that of the one written, if their names should not decide.
	Format, Compression string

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
	job := &Job{
		Recipe:     Recipe{Copy: c},
		Channels:   c.Channels,
		ErrorLimit: ErrorLimit{Rows: c.ErrorLimit, Setting: "raise it with --error-limit"},
	}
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
	job.Name = cmp.Or(c.Table, c.ToTable)
	if job.Name == "" && from.server == nil && !strings.ContainsAny(from.path, "*?") {
		job.Name = stem(from.path)
	}
	job.Reader, err = c.reader(from)
	if err == nil {
		target := *c
		if from.server == nil {
			target.Format, target.Delimiter, target.Encoding, target.NoQuotes = "", "", "", false
		}
		job.Writer, err = target.writer(to, cmp.Or(c.ToTable, job.Name))
	}
	if err == nil && from.server != nil && to.server != nil && from.server.Same(*to.server) &&
		cmp.Or(c.ToTable, c.Table) == c.Table {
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
)

// An end is a database, or else a path in a store.
type end struct {
	server *Server
	store  Store
	path   string
}

func (j *Job) endpoint(location string, secrets *secret.Scrubber) (e end, err error) {
	switch {
	case storeURL.MatchString(location):
	case endpointURL.MatchString(location):
		server, warnings, err := ParseServer(location, nil, secrets)
		j.Warnings = append(j.Warnings, warnings...)
		return end{server: &server}, err
	case location == "" || location == "-", hasLogin.MatchString(location):
		return e, errors.New("give a URL such as postgres://user@host/database, or the path of a file")
	case slices.Contains([]string{"db", "sqlite", "sqlite3"}, extensionOf(location)), isSQLiteFile(location):
		return end{server: &Server{Engine: SQLite, Database: filepath.Clean(location)}}, nil
	}
	e.store, e.path, err = ParseStore(filepath.ToSlash(location), secrets)
	if err == nil && unbuiltFormats[extensionOf(e.path)] != "" {
		_, err = ParseFileFormat(extensionOf(e.path))
	}
	return e, err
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

// stem makes a table's name of a file's.
func stem(file string) string {
	name := path.Base(unpackedName(file))
	return strings.NewReplacer(".", "_", " ", "_").Replace(unpackedName(strings.TrimSuffix(name, path.Ext(name))))
}

func (c *Copy) fileFormat(name string) (_ FileFormat, known bool, err error) {
	format, known := FormatOf(name)
	if c.Format != "" {
		format, err = ParseFileFormat(strings.ToLower(c.Format))
	}
	return format, known || c.Format != "", err
}

func (c *Copy) textFormat() (format TextFormat, err error) {
	format = TextFormat{Quote: '"', Null: &c.Null}
	if c.NoQuotes {
		format.Quote = 0
	}
	if c.Delimiter != "" {
		format.Delimiter, err = ParseDelimiter(strings.Replace(c.Delimiter, "tab", "\t", 1))
		if err != nil {
			return format, err
		}
	}
	if strings.ContainsAny(c.Null, "\r\n\"") || strings.Contains(c.Null, cmp.Or(format.Delimiter, ",")) {
		return format, errors.New("--null cannot hold a line break, a quote or the delimiter")
	}
	format.Charset, err = LookUpCharset(c.Encoding)
	return format, err
}

func (c *Copy) reader(from end) (Reader, error) {
	switch server := from.server; {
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
	fileFormat, known, unknown := c.fileFormat(from.path)
	format, err := c.textFormat()
	return &FileReader{
		Store:      from.store,
		Paths:      []Phrase{{Text: from.path}},
		FileFormat: fileFormat,
		Format:     format,
		SkipLines:  c.SkipLines,
		Header:     c.Header == nil || *c.Header,
		Survey: &Survey{
			FormatKnown: known,
			HeaderKnown: c.Header != nil,
			FooterRows:  c.FooterRows,
			TextColumns: c.TextColumns,
			ErrorLimit:  ErrorLimit{Rows: c.ErrorLimit},
		},
	}, cmp.Or(unknown, err)
}

func (c *Copy) writer(to end, table string) (Writer, error) {
	switch server := to.server; {
	case server != nil && c.Compression != "":
		return nil, errors.New("--compression needs a file to copy to")
	case server != nil && table == "":
		return nil, errors.New("name the table to write with --table")
	case server != nil:
		return &DatabaseWriter{
			Connections: []Connection{{Servers: []Server{*server}, Tables: []Phrase{{Text: table}}}},
			Mode:        Insert, ExactNames: true, Adapt: true, Unnamed: c.Header != nil && !*c.Header,
		}, nil
	}
	return c.fileWriter(to)
}

func (c *Copy) fileWriter(to end) (*FileWriter, error) {
	folder, name := path.Split(to.path)
	if name == "" {
		return nil, errors.New("TO is a folder; give the name of a file")
	}
	fileFormat, _, unknown := c.fileFormat(name)
	format, err := c.textFormat()
	if format.Delimiter == "" && extensionOf(name) == "tsv" {
		format.Delimiter = "\t"
	}
	format.Delimiter, format.Compression = cmp.Or(format.Delimiter, ","), CompressionOf(name)
	err = cmp.Or(unknown, err)
	if err == nil && c.Compression != "" {
		format.Compression, err = parseCompression(strings.ToLower(c.Compression))
	} else if fileFormat.Columnar() {
		format.Compression = cmp.Or(format.Compression, Snappy)
	}
	if err == nil {
		format.Compression, err = fileFormat.writes(format.Compression)
	}
	w := &FileWriter{
		Store: to.store, Name: name, Mode: Overwrite, FileFormat: fileFormat, Format: format, LineEnd: "\n", Plain: c.NoQuotes,
		NamedHeader: c.Header == nil || *c.Header,
	}
	w.setFolder(folder, "")
	return w, err
}
