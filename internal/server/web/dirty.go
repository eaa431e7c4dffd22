package web

import (
	"bufio"
	"context"
	"io"
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/humanize"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/server"
)

const shownDirtyRows = 50

func (p *Pages) dirtyRows(ctx context.Context, run *report.Document) ([]report.DirtyRow, error) {
	rows, err := p.Ledger.FirstDirty(ctx, run.RunID, shownDirtyRows)
	for i := range rows {
		rows[i].Abridge()
	}
	return rows, err
}

func (p *Pages) dirtyCSV(w http.ResponseWriter, r *http.Request) error {
	run, err := p.Ledger.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	header := []*string{new("position"), new("column"), new("reason")}
	for i := range run.Columns {
		header = append(header, &run.Columns[i])
	}
	server.Download(w, "waybill-dirty-"+humanize.ShortID(run)+".csv")
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(humanize.CSVLine(false, header...)) // Flush has its error
	err = p.Ledger.EachDirty(r.Context(), run.RunID, 0, func(row *report.DirtyRow) error {
		_, err := io.WriteString(out,
			humanize.CSVLine(false, append([]*string{&row.Position, &row.Column, &row.Reason}, row.Values...)...))
		return err
	})
	if err != nil || out.Flush() != nil {
		panic(http.ErrAbortHandler) // so that a part does not pass for the whole
	}
	return nil
}
