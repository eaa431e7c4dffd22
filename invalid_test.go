package waybill_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill"
)

func TestAnInvalidJobWithAReportPathIsReported(t *testing.T) {
	folder := t.TempDir()
	reports := filepath.Join(folder, "reports.jsonl")
	result, err := waybill.Run(t.Context(), waybill.Job{
		Path: "orders.json", Text: "{", Params: map[string]string{"reportPath": reports}, Ledger: filepath.Join(folder, "ledger.db"),
	})
	if result != nil || !errors.Is(err, waybill.ErrInvalidJob) {
		t.Fatalf("got %v, %v", result, err)
	}
	sent, err := os.ReadFile(reports)
	if !strings.Contains(string(sent), `"sync":"orders","appId":"","state":"FAILED","verdict":"FAILED"`) {
		t.Errorf("the report is %s, %v", sent, err)
	}
}
