package outbox

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
)

// forwarded returns the dirty rows that reach a server which takes bodies up to some size.
func forwarded(t *testing.T, rows []report.DirtyRow, largestBody int64) []report.DirtyRow {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	taken := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.ContentLength > largestBody {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		taken <- body
	}))
	defer server.Close()

	l, err := ledger.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), new(secret.Scrubber))
	must(err)
	defer l.Close()
	run := &report.Document{RunID: "r"}
	must(l.Save(t.Context(), ledger.Entry{Run: run}))
	must(l.SaveDirty(t.Context(), run, 0, 1, rows))
	sender := Sender{Ledger: l, Server: Server{base: server.URL}, Log: slog.New(slog.DiscardHandler)}
	must(sender.forwardDirty(t.Context(), run))

	var details ledger.Details
	must(json.Unmarshal(<-taken, &details))
	return details.Dirty
}

func TestDirtyRowsAreSentWholeUpToTheLimits(t *testing.T) {
	const serversLimit = 4 << 20
	rows := func(count, length int) []report.DirtyRow {
		return slices.Repeat([]report.DirtyRow{{Values: []*string{new(strings.Repeat("x", length))}}}, count)
	}
	for name, c := range map[string]struct {
		rows               []report.DirtyRow
		largestBody        int64
		wantRows, wantSize int
	}{
		"too many rows":         {rows(mostDirtyRows+1, 200), serversLimit, mostDirtyRows, 200},
		"too many bytes":        {rows(6, 900_000), serversLimit, 4, 900_000},
		"one row too large":     {append(rows(1, largestDirtyRow), rows(2, 5)...), serversLimit, 2, 5},
		"a proxy's lower limit": {rows(8, 1000), 3000, 2, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			got := forwarded(t, c.rows, c.largestBody)
			if len(got) != c.wantRows {
				t.Fatalf("%d rows were sent, want %d", len(got), c.wantRows)
			}
			for _, row := range got {
				if len(*row.Values[0]) != c.wantSize || row.Sent != report.SentWhole {
					t.Fatalf("a row was sent as %q with %d bytes", row.Sent, len(*row.Values[0]))
				}
			}
		})
	}
}
