package humanize_test

import (
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/humanize"
)

func TestOnlyWhatASpreadsheetWouldEvaluateGetsAnApostrophe(t *testing.T) {
	formulas := []string{
		"=1", "@dan", "+1+1", "-1+1", "-1-1", "--1", "-(1)", "-1:2", "-e1", "+8613800000000", "-A1", "-1\n+1",
		" =1", "\t+1+1", "\r-1+1", "\u3000=1", "\ufeff=1", "＝1+1", "－1+1",
	}
	for _, text := range formulas {
		line := humanize.CSVLine(false, &text)
		if !strings.HasPrefix(strings.TrimPrefix(line, `"`), "'"+text) {
			t.Errorf("%q is written as %q", text, line)
		}
	}
	for _, text := range []string{"-5", "-0.25", "-.5", "-1e-7", "-1.5E+10", "-Infinity", "-", "1+1", "a=b", "订单"} {
		line := humanize.CSVLine(false, &text)
		if line != text+"\n" {
			t.Errorf("%q is written as %q", text, line)
		}
	}
}
