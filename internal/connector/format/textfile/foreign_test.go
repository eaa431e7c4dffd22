package textfile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/format"
)

func packed(t *testing.T, content string, start func(io.Writer) (io.Writer, io.Closer, error)) string {
	t.Helper()
	var file bytes.Buffer
	out, archive, err := start(&file)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(out, content)
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func gzipped(file io.Writer) (io.Writer, io.Closer, error) {
	out := gzip.NewWriter(file)
	return out, out, nil
}

func zipped(file io.Writer) (io.Writer, io.Closer, error) {
	archive := zip.NewWriter(file)
	out, err := archive.Create("member")
	return out, archive, err
}

func TestAnArchiveIsCalledOne(t *testing.T) {
	// So many rows hide the archive's NUL bytes.
	table := "id,v\n" + strings.Repeat("1,a\n", 5000)
	files := map[string]string{
		"7z\xbc\xaf\x27\x1c\x00\x04":                      "a 7z archive",
		"Rar!\x1a\x07\x01\x00":                            "a RAR archive",
		"070701" + strings.Repeat("0", 104) + "a.csv\x00": "a cpio archive",
		packed(t, packed(t, table, zipped), gzipped):      "a zip archive inside another",
		packed(t, packed(t, table, gzipped), zipped):      "a gzip archive inside another",
	}
	for kind, name := range map[tar.Format]string{tar.FormatUSTAR: "a.csv", tar.FormatGNU: "a.csv", tar.FormatPAX: "é.csv"} {
		archive := packed(t, table, func(file io.Writer) (io.Writer, io.Closer, error) {
			out := tar.NewWriter(file)
			return out, out, out.WriteHeader(&tar.Header{Name: name, Size: int64(len(table)), Format: kind})
		})
		for _, file := range []string{archive, packed(t, archive, gzipped), packed(t, archive, zipped)} {
			files[file] = "a tar archive"
		}
	}
	lines := asCopy()
	lines.FileFormat = format.JSONLines
	for content, name := range files {
		for _, options := range []*format.ReadOptions{asCopy(), asJob(), lines} {
			load(t, options, content).fails(name)
		}
	}
}

func TestTextWithTheMagicOfTarIsText(t *testing.T) {
	value := strings.Repeat("m", 255) + "ustard" + strings.Repeat("s", 300)
	load(t, asCopy(), "v\n"+value+"\n").has(value)
}
