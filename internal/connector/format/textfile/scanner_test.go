package textfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/test/property"
)

// scanAll describes each record, using a buffer that starts at the given size.
func scanAll(data []byte, text format.Text, buffer int) (described []string, records [][]string, err error) {
	s := newScanner(bytes.NewReader(data), &format.ReadOptions{Format: text})
	s.buf, s.unusual = make([]byte, 0, buffer), buffer == 1 // so that the quick way is checked against the other
	for err = s.next(); err == nil; err = s.next() {
		described = append(described, fmt.Sprint(s.line, s.fields, s.flaw))
		if len(s.fields) > 1 || s.fields[0].quoted || len(s.fields[0].text) > 0 {
			records = append(records, s.strings())
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return described, records, err
}

// Where the buffer ends must not matter, and what encoding/csv takes must read the same.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		"a,b\n", "\"a\"\"b\",\"c\r\nd\"\r\n,\r", `"a"b,c`, `a, "b" ,c`, "\"open\n", `a\,b,"\""`, "a||b|||",
		"one,,three,é,5,6,7,\r\nthe next line,\rx\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		plain := format.Text{Delimiter: ",", Quote: '"'}
		for _, text := range []format.Text{plain, {Delimiter: "||", Quote: '"', Backslash: true}, {Delimiter: ",", Backslash: true}} {
			want, _, wantErr := scanAll(data, text, len(data)+1)
			if got, _, err := scanAll(data, text, 1); !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("with a small buffer\n got %v, %v\nwant %v, %v", got, err, want, wantErr)
			}
		}
		reference := csv.NewReader(bytes.NewReader(data))
		reference.FieldsPerRecord = -1
		want, err := reference.ReadAll()
		if err != nil || bytes.ContainsRune(data, '\r') || bytes.Count(data, []byte(",")) >= format.MaxColumns {
			return
		}
		if _, got, err := scanAll(data, plain, 1); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, %v\nwant %q", got, err, want)
		}
	})
}

func TestWhatIsEncodedScansBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		w := &format.WriteOptions{
			Plain: rapid.Bool().Draw(t, "plain"), LineEnd: rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"),
			Format: format.Text{
				Delimiter: rapid.SampledFrom([]string{",", " ", "||", "é"}).Draw(t, "delimiter"), Quote: '"',
				Null: new(rapid.SampledFrom([]string{"", `\N`}).Draw(t, "null")), Backslash: rapid.Bool().Draw(t, "backslash"),
			},
		}
		want := rapid.SliceOfN(rapid.StringOfN(rapid.SampledFrom([]rune("aN,| \"\\\r\néè")), 0, 4, -1), 1, 3).Draw(t, "row")
		row := record.NewBatch(len(want))
		for _, text := range want {
			row.Append(record.TextValue([]byte(text)))
		}
		line, err := newEncoder(w, want).appendRow(nil, row.Rows(0, 1), 0)
		if err != nil && w.Plain {
			return // it is a dirty row
		}
		s := newScanner(bytes.NewReader(line), &format.ReadOptions{Format: w.Format})
		if err := errors.Join(err, s.next(), s.flaw); err != nil || !slices.Equal(s.strings(), want) {
			t.Fatalf("%q was read as %q, %v", line, s.strings(), err)
		}
		for _, f := range s.fields {
			if !w.Plain && !f.quoted && string(f.text) == *w.Format.Null {
				t.Fatalf("%q has text that reads as NULL", line)
			}
		}
	})
}

func TestLinesAreCountedAsEditorsDo(t *testing.T) {
	s := newScanner(strings.NewReader("a\r\"b\r\n\n\"\r# note\n\nc"),
		&format.ReadOptions{Format: format.Text{Delimiter: ",", Quote: '"'}, Comment: '#'})
	var lines []int64
	for s.next() == nil {
		lines = append(lines, s.line)
	}
	if want := []int64{1, 2, 6, 7}; !slices.Equal(lines, want) {
		t.Errorf("records start at %v, want %v", lines, want)
	}
}

// endless gives one byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, min(len(p), 1<<20))), nil
}

func TestLimitsStopAnEndlessRow(t *testing.T) {
	for filler, want := range map[endless]string{'x': "limit of 64 MiB", ',': "limit of 16384 fields"} {
		if err := newScanner(filler, &format.ReadOptions{Format: format.Text{Delimiter: ","}}).next(); !strings.Contains(fmt.Sprint(err),
			want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
