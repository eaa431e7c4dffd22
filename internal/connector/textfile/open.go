package textfile

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/waybill-sync/waybill/internal/job"
)

// findFiles lists the files that the paths stand for, each once and in order.
func findFiles(paths []job.Phrase, log *slog.Logger) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := expand(path.Text)
		// Checksums, editors' copies and files that are still being written hide so.
		named := isHidden(path.Text) && strings.Trim(filepath.Base(path.Text), ".") != ""
		if hidden := slices.IndexFunc(found, isHidden); hidden >= 0 && !named {
			log.Warn(fmt.Sprintf("hidden files such as %s are not read, unless a path names them", found[hidden]))
			found = slices.DeleteFunc(found, isHidden)
		}
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("no file matches %s", path.Text)
		}
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if absolute, _ := filepath.Abs(file); !seen[absolute] {
				seen[absolute], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// Only * and ? are wildcards; brackets are common in the names of folders.
var literalBrackets = strings.NewReplacer(`[`, `[[]`)

func expand(path string) ([]string, error) {
	matches := []string{path}
	if _, err := os.Stat(path); err != nil && strings.ContainsAny(path, "*?") {
		if matches, err = filepath.Glob(literalBrackets.Replace(path)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	var files []string
	for _, match := range matches {
		if err := collect(match, 0, &files); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// maxFolderDepth also ends a loop of links.
const maxFolderDepth = 32

func collect(path string, depth int, files *[]string) error {
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(filepath.Base(path), stagingPrefix):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("no such file or folder: %s", path)
	case err != nil:
		return err
	case info.Mode().IsRegular():
		*files = append(*files, path)
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is not a regular file, and waybill must be able to read a source twice", path)
	case depth == maxFolderDepth:
		return fmt.Errorf("%s: folders nest deeper than the limit of %d", path, maxFolderDepth)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err := collect(filepath.Join(path, entry.Name()), depth+1, files); err != nil {
			return err
		}
	}
	return err
}

// A text is the content of a file, or of one file in a zip archive, as UTF-8.
type text struct {
	io.Reader
	// decoded is set if it was converted, which turns bad bytes into U+FFFD.
	decoded bool
	// packed is set if its size is not the file's.
	packed bool
}

// eachText unpacks a file by what its first bytes say it is, and calls use for
// each text in it.
func eachText(path string, format *job.TextFormat, use func(text) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	magic, _ := in.Peek(16) // a read error shows again on reading
	var plain io.Reader
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		if plain, err = gzip.NewReader(in); err != nil {
			return fmt.Errorf("the gzip file is cut short or damaged: %w", err)
		}
	case bytes.HasPrefix(magic, []byte("BZh")) && (bytes.Index(magic, []byte("1AY&SY")) == 4 || bytes.Index(magic, []byte("\x17rE8P\x90")) == 4):
		plain = bzip2.NewReader(in)
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return eachZipped(file, format, use)
	case format.Compression != job.Uncompressed:
		return fmt.Errorf("the file is not %s data, as it should be", format.Compression)
	default:
		if name := foreignFormat(magic); name != "" {
			return fmt.Errorf("the file is %s, not delimited text", name)
		}
		return use(decode(in, format, false))
	}
	return use(decode(plain, format, true))
}

func foreignFormat(magic []byte) string {
	for prefix, name := range map[string]string{
		"\xd0\xcf\x11\xe0": "an Excel workbook", "PAR1\x15": "Parquet", "\x28\xb5\x2f\xfd": "zstd data",
		"\xfd7zXZ": "xz data", "SQLite format 3\x00": "a SQLite database", "\x89LZO": "LZO data",
	} {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return name
		}
	}
	return ""
}

func eachZipped(file *os.File, format *job.TextFormat, use func(text) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return fmt.Errorf("the zip file is cut short or damaged: %w", err)
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" || f.Name == "mimetype" }) {
		return errors.New("the file is a spreadsheet workbook, not delimited text; save the sheet as CSV")
	}
	for _, member := range archive.File {
		if member.FileInfo().IsDir() || strings.HasPrefix(member.Name, "__MACOSX/") {
			continue
		}
		in, err := member.Open()
		if err == nil {
			err = errors.Join(use(decode(in, format, true)), in.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
	}
	return nil
}

const byteOrderMark = "\ufeff"

// decode converts before anything is split, since a GBK character's second byte
// may be the delimiter. A byte-order mark outranks the job's encoding.
func decode(raw io.Reader, format *job.TextFormat, packed bool) text {
	in := bufio.NewReader(raw)
	charset := format.Charset.Encoding
	switch start, _ := in.Peek(3); {
	case string(start) == byteOrderMark:
		_, _ = in.Discard(len(start)) // they were just peeked
		charset = nil
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		charset = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	if charset == nil {
		return text{Reader: in, packed: packed}
	}
	return text{transform.NewReader(in, charset.NewDecoder()), true, packed}
}
