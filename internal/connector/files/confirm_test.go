package files_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/connectortest"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// save writes a file into a new folder, and returns its path.
func save(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

func tryOpen(t *testing.T, path string, options format.ReadOptions) (*files.Source, error) {
	options.Format = csv
	reader := &files.Reader{Paths: []config.Phrase{{Text: path}}, ReadOptions: options}
	sources, err := reader.Open(t.Context(), connector.SourceOptions{Log: connectortest.Quiet})
	if err != nil {
		return nil, err
	}
	return sources[0].(*files.Source), nil
}

func openPath(t *testing.T, path string, options format.ReadOptions) *files.Source {
	t.Helper()
	source, err := tryOpen(t, path, options)
	check(t, err)
	return source
}

// readWhile reads a source with one channel, and calls during after each row.
func readWhile(t *testing.T, source *files.Source, during func()) ([]connector.Reading, error) {
	splits, err := source.Plan(t.Context(), connector.PlanOptions{Channels: 1})
	if err != nil {
		return nil, err
	}
	var read []connector.Reading
	for _, split := range splits {
		reading := connector.Reading{Split: split}
		out := connector.NewEmitter(connector.NewBlock(len(source.Columns())), 1, func(block *connector.Block) (*connector.Block, error) {
			reading.Rows++
			during()
			block.Reset()
			return block, nil
		})
		if err := source.Read(t.Context(), split, out); err != nil {
			return nil, err
		}
		reading.Extent = out.Extent()
		read = append(read, reading)
	}
	return read, nil
}

func TestPiecesMustMakeUpTheirFile(t *testing.T) {
	type readings = []connector.Reading
	withoutExtents := func(read readings) readings {
		for i := range read {
			read[i].Extent = nil
		}
		return read
	}
	edits := []struct {
		name         string
		edit         func(readings) readings
		text, groups string
	}{
		{"whole", func(r readings) readings { return r }, "", ""},
		{"no piece", func(readings) readings { return nil }, "it was not read", "it was not read"},
		{"no first piece", func(r readings) readings { return r[1:] }, "bytes 1 to ", "row group 1 of 4 was not read"},
		{"no last piece", func(r readings) readings { return r[:3] }, "were not read", "row group 4 of 4 was not read"},
		{"a piece twice", func(r readings) readings { return append(r, r[1]) }, "were read twice", "row group 2 of 4 was read twice"},
		{"a gap", func(r readings) readings { r[1].Extent.To--; return r }, "was not read", "row group 2 of 4 was not read"},
		{"an overlap", func(r readings) readings { r[1].Extent.To++; return r }, "was read twice", "row group 3 of 4 was read twice"},
		{"past the end", func(r readings) readings { r[3].Extent.To++; return r }, "a piece covered", "a piece covered 3 to 5"},
		{"a row short", func(r readings) readings { r[2].Rows--; return r }, "", "it has 40 rows, and 39 were read"},
		{"an earlier release", withoutExtents, "", ""},
		{"two releases", func(r readings) readings { withoutExtents(r[1:3]); return r }, "", ""},
		{"an earlier release, no last piece", func(r readings) readings {
			return withoutExtents(r[:3])
		}, "piece 4 of 4 was not read", "piece 4 of 4 was not read"},
		{"an earlier release, a piece twice", func(r readings) readings {
			return withoutExtents(append(r, r[0]))
		}, "piece 1 of 4 was read twice", "piece 1 of 4 was read twice"},
	}
	line := "1," + strings.Repeat("x", 4000) + "\n"
	paths := map[format.Type]string{
		format.Delimited: save(t, "rows.csv", []byte("\ufeff"+strings.Repeat(line, 4300))),
		format.Parquet:   "testdata/four-row-groups.parquet", // of ten rows each
	}
	for fileFormat, path := range paths {
		source := openPath(t, path, format.ReadOptions{FileFormat: fileFormat})
		whole := connectortest.Readings(t, source, 4)
		if len(whole) != 4 {
			t.Fatalf("%s has %d pieces, want 4", path, len(whole))
		}
		for _, c := range edits {
			read := slices.Clone(whole)
			for i := range read {
				read[i].Extent = new(*read[i].Extent)
			}
			want := c.text
			if fileFormat == format.Parquet {
				want = c.groups
			}
			got := connectortest.Confirm(t, source, c.edit(read))
			if !strings.Contains(got.Doubt, want) || got.Certain != (want != "") || want == "" && got.Doubt != "" {
				t.Errorf("%s, %s: got %+v, want %q", filepath.Base(path), c.name, got, want)
			}
		}
	}
}

func TestASurveyCountsTheRowsThatMustBeRead(t *testing.T) {
	path := save(t, "rows.csv", []byte("id,name\n1,a\n2,b\nTotal,2\n"))
	source := openPath(t, path, format.ReadOptions{Header: true, Survey: &format.Survey{FooterRows: 1}})
	read := connectortest.Readings(t, source, 1)
	if got := connectortest.Confirm(t, source, read); got.Doubt != "" {
		t.Errorf("a file with a footer is doubted: %s", got.Doubt)
	}
	read[0].Rows--
	if got := connectortest.Confirm(t, source, read); !strings.HasSuffix(got.Doubt, "it has 2 rows, and 1 were read") {
		t.Errorf("got %+v", got)
	}
}

func TestRowsWithNoColumnsAreNotTakenForNoRows(t *testing.T) {
	source := openPath(t, save(t, "rows.jsonl", []byte("{}\n{}\n")), format.ReadOptions{FileFormat: format.JSONLines})
	got := connectortest.Confirm(t, source, connectortest.Readings(t, source, 1))
	if !strings.HasSuffix(got.Doubt, "it has 2 rows, and 0 were read") {
		t.Errorf("got %+v", got)
	}
}

func TestAFileThatChangesWhileItIsRead(t *testing.T) {
	const content = "1,a\n2,b\n"
	replace := func(path string) error {
		was, err := os.Stat(path)
		if err != nil {
			return err
		}
		other := save(t, "other", []byte("3,c\n4,d\n"))
		return errors.Join(os.Chtimes(other, was.ModTime(), was.ModTime()), os.Rename(other, path))
	}
	grow := func(path string) error { return os.WriteFile(path, []byte(content+"3,c\n"), 0o600) }
	for name, c := range map[string]struct {
		change func(path string) error
		err    error
		doubt  string
	}{
		"it grows": {change: grow, err: connector.ErrChanged},
		"another of its size and time replaces it": {change: replace, err: connector.ErrChanged},
		"it is moved": {
			change: func(path string) error { return os.Rename(path, path+".done") },
			doubt:  "was moved or removed while it was read",
		},
		"another appears beside it": {change: func(path string) error { return grow(path + ".new") }},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, "rows.csv", []byte(content))
			source := openPath(t, filepath.Dir(path), format.ReadOptions{})
			read, err := readWhile(t, source, sync.OnceFunc(func() { check(t, c.change(path)) }))
			if !errors.Is(err, c.err) {
				t.Fatalf("got %v, want %v", err, c.err)
			}
			if err != nil {
				return
			}
			got := connectortest.Confirm(t, source, read)
			if got.Certain || !strings.Contains(got.Doubt, c.doubt) || c.doubt == "" && got.Doubt != "" {
				t.Errorf("got %+v, want %q", got, c.doubt)
			}
		})
	}
	t.Run("it is replaced before the plan", func(t *testing.T) {
		path := save(t, "rows.csv", []byte(content))
		source := openPath(t, path, format.ReadOptions{})
		check(t, replace(path))
		if _, err := readWhile(t, source, func() {}); !errors.Is(err, connector.ErrChanged) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnOpenFileOnHDFSIsNotReadShort(t *testing.T) {
	lake := testserver.HDFS(t)
	address := strings.TrimPrefix(lake.Config.String(), "hdfs://")
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{address}, User: lake.Config.User})
	check(t, err)
	defer client.Close()
	check(t, client.MkdirAll(lake.Folder, 0o777))
	file, err := client.Create(lake.Path("rows.csv"))
	check(t, err)
	defer file.Close()
	for _, line := range []string{"1,a\n", "2,b\n"} {
		_, err = io.WriteString(file, line)
		check(t, errors.Join(err, file.Sync()))
	}
	source := open(t, lake, format.ReadOptions{Format: csv})
	defer source.Close()
	if _, err := source.Plan(t.Context(), connector.PlanOptions{Channels: 1}); !errors.Is(err, connector.ErrChanged) {
		t.Errorf("got %v, want the error of a file that is being written to", err)
	}
}

// confirmedRows returns how many rows a file gives, or -1 if it fails or is doubted.
func confirmedRows(t *testing.T, path string) int64 {
	source, err := tryOpen(t, path, format.ReadOptions{})
	if err != nil {
		return -1
	}
	read, err := readWhile(t, source, func() {})
	if err != nil || connectortest.Confirm(t, source, read).Doubt != "" {
		return -1
	}
	var rows int64
	for _, reading := range read {
		rows += reading.Rows
	}
	return rows
}

func pack(t *testing.T, packer func(io.Writer) io.WriteCloser) []byte {
	var member bytes.Buffer
	out := packer(&member)
	_, err := io.WriteString(out, "1,a\n2,b\n")
	check(t, errors.Join(err, out.Close()))
	return member.Bytes()
}

func TestEveryMemberOfAPackedFileIsReadOrItFails(t *testing.T) {
	for extension, member := range map[string][]byte{
		"gz": pack(t, func(w io.Writer) io.WriteCloser {
			out := gzip.NewWriter(w)
			out.Name = "rows.csv"
			return out
		}),
		"deflate": pack(t, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
		"zst":     pack(t, func(w io.Writer) io.WriteCloser { return codec.NewZstdWriter(w) }),
		"bz2":     []byte("BZh91AY\x26SY\xb0\xa7\x11O\x00\x00\x02Y\x00\x00\x10\x00\x040\x000\x00\x20\x00\x21\xa6\x99\xa0\xc0\x02\x95\x0b\x0b\xb9\x22\x9c\x28HXS\x88\xa7\x80"),
	} {
		whole := slices.Concat(member, member)
		path := save(t, "rows.csv."+extension, nil)
		for size := 1; size <= len(whole); size++ {
			check(t, os.WriteFile(path, whole[:size], 0o600))
			want := int64(-1)
			if size%len(member) == 0 {
				want = int64(2 * size / len(member))
			}
			if got := confirmedRows(t, path); got != want {
				t.Errorf("%d of the %d bytes of a .%s file give %d rows, want %d", size, len(whole), extension, got, want)
			}
		}
		check(t, os.WriteFile(path, append(whole, "3,c\n"...), 0o600))
		if got := confirmedRows(t, path); got != -1 {
			t.Errorf("a .%s file with plain rows after its end gives %d rows", extension, got)
		}
	}
}

func TestEveryMemberOfAnArchiveIsReadOrItFails(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i, content := range []string{"", "1,a\n2,b\n", "3,c\n"} {
		member, err := archive.Create(fmt.Sprintf("%d.csv", i))
		check(t, err)
		_, err = io.WriteString(member, content)
		check(t, err)
	}
	check(t, archive.Close())
	if got := confirmedRows(t, save(t, "rows.zip", file.Bytes())); got != 3 {
		t.Errorf("the archive gives %d rows, want 3", got)
	}
	if got := confirmedRows(t, save(t, "rows.zip", bytes.Repeat(file.Bytes(), 2))); got != -1 {
		t.Errorf("two archives in one file give %d rows", got)
	}
}
