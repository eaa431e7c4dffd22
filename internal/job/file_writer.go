package job

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A FileMode says what happens to the files that an earlier run left.
type FileMode string

// The write modes of a folder. The first four are about the files whose names start with the writer's Name.
const (
	Truncate    FileMode = "truncate"    // they are deleted once the new ones are in place
	Append      FileMode = "append"      // they stay
	NonConflict FileMode = "nonConflict" // they fail the run
	// TruncateAlone is Truncate, but fails if the folder has anything else, which the job may mean to delete too.
	TruncateAlone FileMode = "truncate alone"
	// Clear deletes all that the folder had, with the folders in it.
	Clear FileMode = "clear"
	// Overwrite writes one file that is called Name exactly.
	Overwrite FileMode = "overwrite"
)

// A Naming is a peer's way of naming a run's files.
type Naming int

// The namings.
const (
	ByUUID       Naming = iota // name__uuid
	ByChannel                  // channel.run.n
	ByRun                      // run_channel_n
	ByRunAndName               // name_run_channel
)

// A FileWriter writes files of any format to any store.
type FileWriter struct {
	Store Store
	// Folder gets the files. Root, which is the same or the table's folder above it, hides them until then.
	Root, Folder string
	// A file's name is Name, a unique part, then Suffix.
	Name, Suffix string
	Naming       Naming
	Mode         FileMode
	// MaxBytes, if not 0, is the size at which another file is begun.
	MaxBytes int64

	FileFormat FileFormat
	// Fields is empty if the files have the source's columns.
	Fields      []FileField
	FieldsPlace Place
	// Hive has timestamps written as its versions before 4 read them, and reads an empty line as a value.
	Hive bool

	// Format.Null is always set.
	Format TextFormat
	// Plain text never quotes, so a value that needs quotes is dirty.
	Plain bool
	// QuoteAll quotes every field but NULL.
	QuoteAll bool
	LineEnd  string
	// Header starts each file. NamedHeader takes it from the fields.
	Header      []string
	HeaderPlace Place
	NamedHeader bool
	TimeFormat  *record.TimeFormat
}

func (*FileWriter) isWriter() {}

func (w *FileWriter) String() string {
	name := w.Name
	switch {
	case w.Mode == Overwrite:
	case w.Naming == ByUUID:
		name += "__*" + w.Suffix
	default:
		name += "*" + w.Suffix
	}
	return w.Store.URL(path.Join(w.Folder, name))
}

// FileName names the nth file of a split, which is the indexth of its run.
func (w *FileWriter) FileName(run string, split, n, index int) string {
	var unique string
	switch {
	case w.Mode == Overwrite:
		return w.Name
	case w.Naming == ByUUID: // the index makes them sort in the order of their rows
		unique = fmt.Sprintf("%s%06x", w.mark(run), index)
	case w.Naming == ByChannel:
		unique = fmt.Sprintf("%d%s%d", split, w.mark(run), n)
	case w.Naming == ByRun || n > 0:
		unique = fmt.Sprintf("%s%d_%d", w.mark(run), split, n)
	default:
		unique = w.mark(run) + strconv.Itoa(split)
	}
	return w.Name + unique + w.Suffix
}

// mark is in the name of each of a run's files.
func (w *FileWriter) mark(run string) string {
	switch id := fmt.Sprintf("%032s", run); {
	case w.Naming == ByUUID:
		return fmt.Sprintf("__%s_%s_%s_%s_%s", id[:8], id[8:12], id[12:16], id[16:20], id[20:26])
	case w.Naming == ByChannel:
		return "." + id + "."
	case w.Name != "":
		return "_" + id + "_"
	default:
		return id + "_"
	}
}

// Wrote reports whether a name is one that a run gave a file.
func (w *FileWriter) Wrote(run, name string) bool {
	return strings.HasPrefix(name, w.Name) && strings.Contains(name, w.mark(run))
}

// fileWriter reads the keys that all file writers have. Without nullFormat, NULL is spelled null.
func fileWriter(n node, delimiter, null string) *FileWriter {
	w := &FileWriter{
		Format:      textFormat(n, delimiter),
		LineEnd:     lineEnd(n.get("lineDelimiter")),
		HeaderPlace: n.get("header").place,
		TimeFormat:  n.get("dateFormat", "format").timeFormat(),
		Suffix:      fileName(n.get("suffix")),
		MaxBytes:    max(n.get("maxFileSize").integer(0), 0),
	}
	w.Format.Null = cmp.Or(w.Format.Null, &null)
	for _, name := range n.get("header").items() {
		w.Header = append(w.Header, name.filled())
	}
	var name string
	w.FileFormat, name = fileFormat(n)
	if w.FileFormat == Parquet && !n.get("compress").set() {
		w.Format.Compression = Snappy
	}
	var err error
	w.Format.Compression, err = w.FileFormat.writes(w.Format.Compression)
	if err != nil {
		n.get("compress").fail("%v", err)
	}
	config := n.get("csvWriterConfig")
	w.Format.readQuoting(config)
	w.QuoteAll = config.get("forceQualifier").boolean(false)
	w.Plain = name != "csv" || w.Format.Quote == 0
	if end := config.get("recordDelimiter"); end.set() {
		w.LineEnd = lineEnd(end)
	}
	n.allow("column")
	if w.FileFormat != Delimited {
		w.readFields(n)
	}
	return w
}

// nameAsDataX reads the keys by which fileName starts the names of the files.
func (w *FileWriter) nameAsDataX(n node, folder string) {
	w.setFolder(folder, "")
	w.Name = fileName(n.get("fileName").required())
	mode := n.get("writeMode").required()
	for _, known := range []FileMode{Truncate, Append, NonConflict} {
		if w.Mode == "" && mode.word() == strings.ToLower(string(known)) {
			w.Mode = known
		}
	}
	if w.Mode == "" {
		mode.refuse("unknown write mode %q; use truncate, append or nonConflict", mode.text())
	}
}

func (w *FileWriter) setFolder(root, partition string) {
	w.Root = path.Clean(filepath.ToSlash(root))
	w.Folder = path.Join(w.Root, partition)
}

func fileName(n node) string {
	name := n.path()
	if strings.ContainsAny(name, "/\\\x00") || name != "" && strings.Trim(name, ". ") == "" {
		n.fail("must be a plain name; folders belong in path")
	}
	return name
}
