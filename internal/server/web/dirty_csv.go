package web

import (
	"fmt"
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/server"
)

// dirtyCSV sends a run's dirty rows for a spreadsheet or, with the parameter raw, for waybill copy.
func (p *Pages) dirtyCSV(w http.ResponseWriter, r *http.Request) error {
	run, err := p.Ledger.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	counts, err := p.Ledger.CountDirty(r.Context(), run)
	if err != nil {
		return err
	}

	var out *humanize.DirtyCSV
	query := r.URL.Query()
	if query.Has("raw") {
		out, err = startExactCSV(w, run, counts, query.Has("partial"))
	} else {
		out, err = startSafeCSV(w, run, counts)
	}
	if err != nil {
		return err
	}
	server.AbortOn(p.Ledger.EachDirtyOf(r.Context(), run, 0, out.Write))
	server.AbortOn(out.Flush())
	return nil
}

// startSafeCSV says what the file lacks in its first line after the header, where it will be seen.
func startSafeCSV(w http.ResponseWriter, run *report.Document, counts report.DirtyCounts) (*humanize.DirtyCSV, error) {
	server.DownloadForSpreadsheet(w, dirtyFileName(run, "", counts.Kept))
	columns := run.DirtyColumns()
	out := humanize.NewDirtyCSV(w, humanize.SafeValuesWithReasons, columns)
	shortfall := humanize.DirtyShortfall(run, counts).String()
	if shortfall == "" {
		return out, nil
	}
	return out, out.Write(&report.DirtyRow{Position: "NOTE", Reason: shortfall, Values: make([]*string, len(columns))})
}

// startExactCSV refuses to give a part of the rows unless that was asked for, as the file has no place for a note.
func startExactCSV(
	w http.ResponseWriter, run *report.Document, counts report.DirtyCounts, partial bool,
) (*humanize.DirtyCSV, error) {
	columns := run.DirtyColumns()
	switch {
	case !counts.Complete() && !partial:
		return nil, &problem{
			status:  http.StatusConflict,
			Heading: "Some of the dirty rows are not here",
			Detail:  humanize.DirtyShortfall(run, counts).String() + " To download only a part, use the run's page.",
		}
	case len(columns) == 0:
		return nil, &problem{
			status:  http.StatusConflict,
			Heading: "These rows cannot be loaded from one file",
			Detail:  "The run's report does not name the columns of every table that they belong to.",
		}
	}
	server.DownloadForSpreadsheet(w, dirtyFileName(run, "-raw", counts.Whole()))
	return humanize.NewDirtyCSV(w, humanize.ExactValues, columns), nil
}

// dirtyFileName tells of a file that has fewer rows than the run counted.
func dirtyFileName(run *report.Document, suffix string, rows int64) string {
	if rows < run.NumErrors {
		suffix += fmt.Sprintf("-only-%d-of-%d", rows, run.NumErrors)
	}
	return "waybill-dirty-" + humanize.ShortID(run) + suffix + ".csv"
}
